//! TCP and UDP, over IPv4 and IPv6.

use std::net::{IpAddr, SocketAddr};

use crate::record::Record;

const OPERATIONS: [&str; 9] =
    ["Send", "Receive", "Connect", "Disconnect", "Retransmit", "Accept", "Reconnect", "Fail", "Copy"];
const FIRST_OPCODE: u8 = 10;
const IPV6_OFFSET: u8 = 16;

#[derive(Clone, Copy)]
pub struct Packet {
    pub is_tcp: bool,
    pub operation: &'static str,
    pub pid: u32,
    pub size: u32,
    pub local: SocketAddr,
    pub remote: SocketAddr,
    pub sequence: u32,
}

impl Packet {
    /// Also returns `None` for a `Fail` record, because it names neither a process nor an address.
    pub fn parse(record: &Record) -> Option<Self> {
        let [opcode, group] = record.hook.to_le_bytes();
        let mut fields = record.payload();
        let is_tcp = group == 0x06;
        let is_v6 = opcode >= FIRST_OPCODE + IPV6_OFFSET;
        let operation = *OPERATIONS.get(usize::from(opcode.checked_sub(FIRST_OPCODE)? % IPV6_OFFSET))?;
        if operation == "Fail" || record.version < 2 {
            return None;
        }
        let (pid, size) = (fields.u32()?, fields.u32()?);
        let mut address =
            || if is_v6 { fields.array::<16>().map(IpAddr::from) } else { fields.array::<4>().map(IpAddr::from) };
        let (destination, source) = (address()?, address()?);
        let destination = SocketAddr::new(destination, fields.u16()?.swap_bytes());
        let source = SocketAddr::new(source, fields.u16()?.swap_bytes());
        fields.skip(match operation {
            "Send" if is_tcp => 8,
            "Connect" | "Accept" => 16,
            _ => 0,
        })?;
        // In TCP the source is always this machine; in UDP it is the sender.
        let (local, remote) =
            if !is_tcp && operation == "Receive" { (destination, source) } else { (source, destination) };
        Some(Self { is_tcp, operation, pid, size, local, remote, sequence: fields.u32()? })
    }
}
