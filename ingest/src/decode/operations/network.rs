//! The `network` table.

use xparq_etl::kernel::network::Packet;

use super::{Naming, Occasion};
use crate::store::Columns;

pub type PacketRow = (Occasion, Packet);

pub fn columns(rows: &[PacketRow], naming: &Naming) -> Columns {
    Columns::of(rows)
        .interned("protocol", |(_, packet)| Some(if packet.is_tcp { "TCP" } else { "UDP" }))
        .interned("operation", |(_, packet)| Some(packet.operation))
        .int64("size_bytes", |(_, packet)| Some(packet.size.into()))
        .interned("local_address", |(_, packet)| Some(packet.local.ip()))
        .int32("local_port", |(_, packet)| Some(packet.local.port().into()))
        .interned("remote_address", |(_, packet)| Some(packet.remote.ip()))
        .int32("remote_port", |(_, packet)| Some(packet.remote.port().into()))
        .int32("ip_version", |(_, packet)| Some(if packet.local.is_ipv6() { 6 } else { 4 }))
        .int64("sequence_number", |(_, packet)| Some(packet.sequence.into()))
        .finish()
        .and(naming.occasion_columns(rows, |row| &row.0))
}
