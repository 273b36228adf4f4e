//! The `network` table.

use xparq_etl::kernel::network::Packet;
use xparq_etl::{Record, TraceClock};
use xparq_schema::{NETWORK, Table};

use super::decoder::{ColumnLookups, RowContext, RowInput, SurveyedRecord, TableDecoder};
use crate::dictionaries::Attribution;
use crate::store::Columns;

#[derive(Default)]
pub struct PacketRows(Vec<(RowContext, Packet)>);

impl TableDecoder for PacketRows {
    const TABLE: &'static Table = &NETWORK;
    type Payload<'a> = Packet;
    type Carried = ();

    fn parse<'a>(record: &Record<'a>, _: &TraceClock) -> Option<Self::Payload<'a>> {
        Packet::parse(record)
    }

    fn survey(packet: &Packet, record: &mut SurveyedRecord) {
        record.ids = None;
        record.findings.observations.saw_process(packet.pid, record.when.ts_ns);
    }

    fn add(&mut self, packet: Packet, RowInput { context, catalog, .. }: RowInput) {
        // Most packets are logged in a DPC, on whatever thread it interrupted, so use only the pid in the payload.
        let attribution = Attribution::in_process(packet.pid, None, context.ts_ns, catalog);
        self.0.push((RowContext { attribution, ..context }, packet));
    }

    fn columns(&self, lookups: &ColumnLookups) -> Columns {
        Columns::of(&self.0)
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
            .and(lookups.context_columns(&self.0, |row| &row.0))
    }
}
