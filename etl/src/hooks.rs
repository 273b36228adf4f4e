//! Hook ids, group GUIDs and their names.

use crate::guid::Guid;

macro_rules! hooks {
    ($($id:literal $name:literal $($constant:ident)?,)*) => {
        $($(pub const $constant: u16 = $id;)?)*

        pub fn event_name(hook: u16) -> Option<&'static str> {
            match hook {
                $($id => Some($name),)*
                _ => None,
            }
        }
    };
}

hooks! {
    0x0000 "Header" LOGFILE_HEADER,
    0x0005 "Extension" MASKS_BEGIN,
    0x0008 "RundownComplete",
    0x0020 "EndExtension" MASKS_END,
    0x0040 "DbgIdRsds",
    0x0042 "BuildInfo",
    0x0050 "PartitionInfo",
    0x010A "Read" DISK_READ,
    0x010B "Write" DISK_WRITE,
    0x010C "ReadInit" DISK_READ_INIT,
    0x010D "WriteInit" DISK_WRITE_INIT,
    0x010E "Flush" DISK_FLUSH,
    0x010F "FlushInit" DISK_FLUSH_INIT,
    0x020A "TransitionFault",
    0x020B "DemandZeroFault",
    0x020C "CopyOnWrite",
    0x020D "GuardPageFault",
    0x020E "HardPageFault",
    0x020F "AccessViolation",
    0x0220 "HardFault" HARD_FAULT,
    0x0262 "VirtualAlloc",
    0x0263 "VirtualFree",
    0x0301 "Start" PROCESS_START,
    0x0302 "End" PROCESS_END,
    0x0303 "DCStart" PROCESS_DC_START,
    0x0304 "DCEnd" PROCESS_DC_END,
    0x030A "Load" IMAGE_LOAD,
    0x030B "Terminate",
    0x0320 "PerfCtr" MEMORY_AT_EXIT,
    0x0321 "PerfCtrRundown" MEMORY_RUNDOWN,
    0x0327 "Defunct" PROCESS_DEFUNCT,
    0x0400 "Name" FILE_NAME,
    0x0420 "NameCreate" FILE_NAME_CREATE,
    0x0423 "NameDelete" FILE_NAME_DELETE,
    0x0424 "NameRundown" FILE_NAME_RUNDOWN,
    0x0440 "Create" FILE_CREATE,
    0x0441 "Cleanup",
    0x0442 "Close" FILE_CLOSE,
    0x0443 "Read" FILE_READ,
    0x0444 "Write" FILE_WRITE,
    0x0445 "SetInfo" FILE_SET_INFO,
    0x0446 "Delete" FILE_DELETE,
    0x0447 "Rename" FILE_RENAME,
    0x0448 "DirEnum" FILE_DIR_ENUM,
    0x0449 "Flush",
    0x044A "QueryInfo" FILE_QUERY_INFO,
    0x044B "FSControl" FILE_CONTROL,
    0x044C "OperationEnd" FILE_OPERATION_END,
    0x044D "DirNotify" FILE_DIR_NOTIFY,
    0x044F "DeletePath" FILE_DELETE_PATH,
    0x0450 "RenamePath" FILE_RENAME_PATH,
    0x0451 "LinkPath" FILE_LINK_PATH,
    0x0501 "Start" THREAD_START,
    0x0502 "End" THREAD_END,
    0x0503 "DCStart" THREAD_DC_START,
    0x0504 "DCEnd" THREAD_DC_END,
    0x0524 "CSwitch" SWITCH,
    0x0525 "CompactCSwitch" SWITCH_BATCH,
    0x0532 "ReadyThread" READY_THREAD,
    0x0548 "SetName" THREAD_SET_NAME,
    0x060A "Send",
    0x060B "Recv",
    0x060C "Connect",
    0x060D "Disconnect",
    0x060E "Retransmit",
    0x060F "Accept",
    0x0610 "Reconnect",
    0x0611 "Fail",
    0x0612 "Copy",
    0x061A "SendIPv6",
    0x061B "RecvIPv6",
    0x061C "ConnectIPv6",
    0x061D "DisconnectIPv6",
    0x061E "RetransmitIPv6",
    0x061F "AcceptIPv6",
    0x0622 "CopyIPv6",
    0x080A "Send",
    0x080B "Recv",
    0x0811 "Fail",
    0x081A "SendIPv6",
    0x081B "RecvIPv6",
    0x090A "Create",
    0x090B "Open",
    0x090C "Delete",
    0x090D "Query",
    0x090E "SetValue" REGISTRY_SET_VALUE,
    0x090F "DeleteValue" REGISTRY_DELETE_VALUE,
    0x0910 "QueryValue" REGISTRY_QUERY_VALUE,
    0x0911 "EnumerateKey",
    0x0912 "EnumerateValue",
    0x0913 "QueryMultipleValues",
    0x0914 "SetInformation",
    0x0915 "Flush",
    0x0916 "KcbCreate" KEY_BLOCK_CREATE,
    0x0917 "KcbDelete" KEY_BLOCK_DELETE,
    0x0918 "KcbRundownBegin",
    0x0919 "KcbRundownEnd" KEY_BLOCK_RUNDOWN_END,
    0x091A "Virtualize",
    0x091B "Close",
    0x091C "SetSecurity",
    0x091D "QuerySecurity",
    0x0B0A "CPU" CONFIG_CPU,
    0x0B0B "PhyDisk" CONFIG_DISK,
    0x0B0C "LogDisk" CONFIG_VOLUME,
    0x0B0D "NIC" CONFIG_NETWORK_ADAPTER,
    0x0B0E "Video" CONFIG_VIDEO,
    0x0B0F "Services" CONFIG_SERVICE,
    0x0B10 "Power" CONFIG_POWER,
    0x0B11 "Network",
    0x0B15 "IRQ" CONFIG_IRQ,
    0x0B16 "PnP" CONFIG_DEVICE,
    0x0B17 "IDEChannel" CONFIG_IDE_CHANNEL,
    0x0B19 "Platform" CONFIG_PLATFORM,
    0x0B23 "Processor" CONFIG_PROCESSOR,
    0x0F22 "Mark" MARK,
    0x0F2E "Sample" SAMPLE,
    0x0F2F "PmcSample",
    0x0F32 "MsiISR" MSI_ISR,
    0x0F33 "SysCallEnter" SYSCALL_ENTER,
    0x0F34 "SysCallExit",
    0x0F42 "ThreadedDPC" THREADED_DPC,
    0x0F43 "ISR" ISR,
    0x0F44 "DPC" DPC,
    0x0F45 "TimerDPC" TIMER_DPC,
    0x0F48 "SetInterval" SAMPLING_CHANGE,
    0x0F49 "CollectionStart" SAMPLING_START,
    0x0F4A "CollectionEnd" SAMPLING_END,
    0x0F5F "PassiveISR" PASSIVE_ISR,
    0x1233 "PerfStateChange" FREQUENCY_CHANGE,
    0x1235 "IdleStateChange" IDLE_STATE_CHANGE,
    0x1239 "IdleEnter" IDLE_ENTER,
    0x123A "IdleExit" IDLE_EXIT,
    0x1402 "Unload" IMAGE_UNLOAD,
    0x1403 "DCStart" IMAGE_DC_START,
    0x1404 "DCEnd" IMAGE_DC_END,
    0x140A "Load" IMAGE_GROUP_LOAD,
    0x1421 "KernelBase",
    0x1422 "HypercallPage",
    0x1820 "Stack" STACK,
    0x1823 "KeyDelete" STACK_KEY_EVICTED,
    0x1824 "KeyRundown" STACK_KEY_RUNDOWN,
    0x1825 "KeyKernel" STACK_KEY_KERNEL,
    0x1826 "KeyUser" STACK_KEY_USER,
}

/// The class of the records in which a merge identifies images and their PDBs.
pub const IMAGE_ID_CLASS: Guid = Guid(0xb3e675d7_2554_4f18_830b_2762732560de);
/// The class of the records in which a merge gives the Windows build and drive letters.
pub const SYSTEM_INFO_CLASS: Guid = Guid(0x9b79ee91_b5fd_41c0_a243_4248e266e9d0);
/// The class of the records in which a merge stores event schemas and value maps.
pub const SCHEMA_CLASS: Guid = Guid(0xbbccf6c1_6cd1_48c4_80ff_839482e37671);
/// The class of the records in which a merge gives the machine's WinSAT scores.
pub const WINSAT_CLASS: Guid = Guid(0xed54dff8_c409_4cf6_bf83_05e1e61a09c4);

const GROUPS: [(u8, &str, u128); 13] = [
    (0x00, "EventTrace", 0x68fdd900_4a3e_11d1_84f4_0000f80464e3),
    (0x01, "DiskIo", 0x3d6fa8d4_fe05_11d0_9dda_00c04fd7ba7c),
    (0x02, "PageFault", 0x3d6fa8d3_fe05_11d0_9dda_00c04fd7ba7c),
    (0x03, "Process", 0x3d6fa8d0_fe05_11d0_9dda_00c04fd7ba7c),
    (0x04, "FileIo", 0x90cbdc39_4a3e_11d1_84f4_0000f80464e3),
    (0x05, "Thread", 0x3d6fa8d1_fe05_11d0_9dda_00c04fd7ba7c),
    (0x06, "TcpIp", 0x9a280ac0_c8e0_11d1_84e2_00c04fb998a2),
    (0x08, "UdpIp", 0xbf3a50c5_a9c9_4988_a005_2df0b7c80f80),
    (0x09, "Registry", 0xae53722e_c863_11d2_8659_00c04fa321a1),
    (0x0B, "SystemConfig", 0x01853a65_418f_4f36_aefc_dc0f1d2fd235),
    (0x0F, "PerfInfo", 0xce1dbfb4_137e_4da6_87b0_3f59aa102cbc),
    (0x14, "Image", 0x2cb15d1d_5fc1_11d2_abe1_00a0c911f518),
    (0x18, "StackWalk", 0xdef2fe46_7bd6_4b80_bd94_f57fe20d0ce3),
];

pub fn group_with_guid(guid: Guid) -> Option<u8> {
    GROUPS.iter().find(|group| group.2 == guid.0).map(|group| group.0)
}

/// The name and GUID under which Windows reports a hook.
pub fn provider_of(hook: u16) -> (String, Option<Guid>) {
    let [_, group] = if hook == IMAGE_LOAD { IMAGE_GROUP_LOAD } else { hook }.to_le_bytes();
    match GROUPS.iter().find(|known| known.0 == group) {
        Some(&(_, name, guid)) => (name.to_owned(), Some(Guid(guid))),
        None => (format!("KernelGroup{group:#04x}"), None),
    }
}

/// Returns the provider name and, if known, the event name of a record that a merge adds. Returns `None` for any other
/// class.
pub fn merge_record_names(class: Guid, opcode: u16) -> Option<(&'static str, Option<&'static str>)> {
    let (provider, events): (_, &[(u16, &str)]) = match class {
        IMAGE_ID_CLASS => {
            ("ImageId", &[(0, "ImageId"), (32, "None"), (36, "DbgIdRsds"), (37, "DbgIdIlRsds"), (64, "FileVersion")])
        }
        SYSTEM_INFO_CLASS => {
            ("SystemInfo", &[(32, "BuildInfo"), (33, "SystemPaths"), (34, "UnknownVolume"), (35, "VolumeMapping")])
        }
        SCHEMA_CLASS => ("MetaData", &[(32, "EventInfo"), (33, "EventMapInfo")]),
        _ => return None,
    };
    Some((provider, events.iter().find(|event| event.0 == opcode).map(|event| event.1)))
}
