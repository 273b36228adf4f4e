//! The subset of Perfetto's protocol buffer messages that the export needs.

use prost::Message;

/// A trace file is a sequence of these messages.
#[derive(Message)]
pub struct TraceMessage {
    #[prost(message, optional, tag = "1")]
    pub packet: Option<PacketMessage>,
}

#[derive(Message)]
pub struct PacketMessage {
    #[prost(message, optional, tag = "1")]
    pub cpu_events: Option<CpuEvents>,
    #[prost(message, optional, tag = "2")]
    pub process_tree: Option<ProcessTree>,
    #[prost(uint64, optional, tag = "8")]
    pub ts_ns: Option<u64>,
    #[prost(uint32, tag = "10")]
    pub sequence: u32,
    #[prost(message, optional, tag = "11")]
    pub track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = "60")]
    pub track: Option<Track>,
}

#[derive(Message)]
pub struct CpuEvents {
    #[prost(uint32, required, tag = "1")]
    pub cpu: u32,
    #[prost(message, repeated, tag = "2")]
    pub events: Vec<CpuEvent>,
}

#[derive(Message)]
pub struct CpuEvent {
    #[prost(uint64, required, tag = "1")]
    pub ts_ns: u64,
    /// The thread that was running.
    #[prost(int64, required, tag = "2")]
    pub tid: i64,
    #[prost(message, optional, tag = "4")]
    pub switch: Option<SwitchMessage>,
    #[prost(message, optional, tag = "20")]
    pub waking: Option<WakingMessage>,
}

#[derive(Message)]
pub struct SwitchMessage {
    #[prost(string, required, tag = "1")]
    pub old_name: String,
    #[prost(int64, required, tag = "2")]
    pub old_tid: i64,
    #[prost(int64, required, tag = "3")]
    pub old_priority: i64,
    /// The old thread's state as Linux encodes it: 0 is runnable, 1 is sleeping and 16 is dead.
    #[prost(int64, required, tag = "4")]
    pub old_state: i64,
    #[prost(string, required, tag = "5")]
    pub name: String,
    #[prost(int64, required, tag = "6")]
    pub tid: i64,
    #[prost(int64, required, tag = "7")]
    pub priority: i64,
}

#[derive(Message)]
pub struct WakingMessage {
    #[prost(string, required, tag = "1")]
    pub name: String,
    #[prost(int64, required, tag = "2")]
    pub tid: i64,
}

#[derive(Message)]
pub struct ProcessTree {
    #[prost(message, repeated, tag = "1")]
    pub processes: Vec<ProcessMessage>,
    #[prost(message, repeated, tag = "2")]
    pub threads: Vec<ThreadMessage>,
}

#[derive(Message)]
pub struct ProcessMessage {
    #[prost(int64, required, tag = "1")]
    pub pid: i64,
    #[prost(int64, required, tag = "2")]
    pub parent_pid: i64,
    #[prost(string, repeated, tag = "3")]
    pub command_line: Vec<String>,
}

#[derive(Message)]
pub struct ThreadMessage {
    #[prost(int64, required, tag = "1")]
    pub tid: i64,
    #[prost(string, required, tag = "2")]
    pub name: String,
    #[prost(int64, required, tag = "3")]
    pub pid: i64,
}

#[derive(Message)]
pub struct Track {
    #[prost(uint64, required, tag = "1")]
    pub id: u64,
    #[prost(string, required, tag = "2")]
    pub name: String,
}

pub const SLICE_BEGINS: i32 = 1;
pub const SLICE_ENDS: i32 = 2;
pub const INSTANT: i32 = 3;

#[derive(Message)]
pub struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    pub details: Vec<Detail>,
    #[prost(int32, required, tag = "9")]
    pub kind: i32,
    #[prost(uint64, required, tag = "11")]
    pub track: u64,
    #[prost(string, optional, tag = "23")]
    pub name: Option<String>,
}

#[derive(Message)]
pub struct Detail {
    #[prost(string, required, tag = "6")]
    pub value: String,
    #[prost(string, required, tag = "10")]
    pub name: String,
}
