//! The tables that describe the trace itself, lifetimes, and the most common events. Ingest has dedicated code for
//! each. A released column keeps its name, type and meaning.

use crate::column::{Column, ColumnType, columns};
use crate::event_source::{CSWITCH as CSWITCH_FLAG, EventSource, FILENAME, KernelFlag, LOADER, PROC_THREAD, flag};
use crate::table::Table;

const PROFILE: KernelFlag = flag("PROFILE", 1, 0x2);
const DISPATCHER: KernelFlag = flag("DISPATCHER", 1, 0x200);
const DPC: KernelFlag = flag("DPC", 1, 0x80);
const INTERRUPT: KernelFlag = flag("INTERRUPT", 1, 0x4000);
const DISK_IO: KernelFlag = flag("DISK_IO", 0, 0x100);
const HARD_FAULTS: KernelFlag = flag("HARD_FAULTS", 0, 0x2000);
const PERF_COUNTER: KernelFlag = flag("PERF_COUNTER", 0, 0x8);

const SWITCHES: EventSource = EventSource {
    name: "switches",
    description: "context switches",
    hooks: &[0x0524..=0x0525],
    enabled_by: &[CSWITCH_FLAG, flag("COMPACT_CSWITCH", 1, 0x100)],
    always_occurs: true,
    xperf_flags: &[PROC_THREAD, LOADER, CSWITCH_FLAG, DISPATCHER],
    xperf_arguments: "-stackwalk CSwitch+ReadyThread",
    wpr_profile: Some("CPU"),
    ..EventSource::BLANK
};

const WAKE_UPS: EventSource = EventSource {
    name: "wake-ups",
    description: "wake-ups (ReadyThread events)",
    hooks: &[0x0532..=0x0532],
    enabled_by: &[DISPATCHER],
    ..SWITCHES
};

pub(crate) const WHO: &[Column] = columns! {
    pid: Int32, "Process id. Windows reuses it: group by process_key.";
    tid: Int32, "Thread id. Windows reuses it: group by thread_key.";
    process_key: Int32, "The process's lifetime, in processes.";
    thread_key: Int32, "The thread's lifetime, in threads.";
    process_name: Text, "The process's file name.";
};

const PDB: &[Column] = columns! {
    pdb_name: Text, "File name of the image's PDB. Only merged traces have it.";
    pdb_guid: Text, "The PDB's GUID, in lower case with dashes.";
    pdb_age: Int64, "The PDB's age.";
};

pub static TRACES: Table = Table {
    name: "traces",
    meaning: "One row for the trace.",
    first_decoder: 1,
    sources: &[],
    column_groups: &[columns! {
        name: Text, "The name given at ingest, by default the file's.";
        start_time: Timestamp, "The wall-clock time at which ts_ns is 0.";
        begin_ns: Int64, "When the kernel began logging: the start of reports' default range.";
        end_ns: Int64, "When it stopped: the end of that range.";
        cpu_count: Int32, "Logical processors.";
        os_build: Int32, "Windows build number.";
        record_count: Int64, "Records read, of every kind.";
        events_lost: Int64, "Events that Windows dropped while recording.";
        buffers_lost: Int64, "Buffers that Windows dropped while recording.";
        format_version: Int32, "Version of the lake format.";
        decoder_version: Int32, "Rises whenever the same file would give other rows.";
        os_version: Text, "Windows major and minor version.";
        boot_time: Timestamp, "When the machine started.";
        utc_offset_minutes: Int32, "Local time less UTC, without daylight saving.";
        clock: Text, "PerfCounter, SystemTime or CpuCycles.";
        clock_hz: Int64, "Ticks of that clock in a second.";
        last_record_ns: Int64, "Time of the last record of any kind.";
        sample_interval_ns: Int64, "The sampling interval at the first sample.";
        kernel_flags: Text, "The kernel events that were switched on, as xperf flags joined by +.";
        file_bytes: Int64, "Size of the .etl file or files.";
        source_path: Text, "The file that was ingested. NULL for a merge of several.";
        source_size: Int64, "That file's size.";
        source_modified: Timestamp, "When that file was last changed.";
        source_traces: Int32, "How many traces that file gave.";
        merged_files: Int32, "How many .etl files make up this trace.";
        ingested_at: Timestamp, "When the trace was ingested.";
        tables_left_out: Text, "The tables that --tables left empty, separated by commas.";
        providers_kept: Text, "The providers that --providers chose, in lower case. NULL for all.";
        manifests: Text, "A hash of each file given with --manifest, in order of precedence. The trace's folder has a copy of each.";
    }],
};

pub static TAGS: Table = Table {
    name: "tags",
    meaning: "One row for each tag of the trace.",
    first_decoder: 1,
    sources: &[],
    column_groups: &[columns! {
        key: Text, "The tag's name, unique in the trace.";
        value: Text, "Its value.";
    }],
};

pub static EVENT_COUNTS: Table = Table {
    name: "event_counts",
    meaning: "One row for each kind of record. The counts add up to traces.record_count.",
    first_decoder: 1,
    sources: &[],
    column_groups: &[columns! {
        provider: Text, "The name of the kernel group or of a merge's class; of any other provider, its GUID.";
        event: Text, "The name of such a record; of any other, its number.";
        version: Int32, "Version of the payload.";
        count: Int64, "Records.";
        bytes: Int64, "Their size, headers included.";
        provider_guid: Text, "The provider's or event class's GUID.";
        event_id: Int32, "Hook id (group * 256 + opcode) of a kernel record; otherwise the opcode, event id or message number.";
        provider_name: Text, "As in events.provider: its name, if the trace gives one.";
        event_name: Text, "As in events.event. NULL if TraceLogging events of several names share the number.";
    }],
};

pub static DIAGNOSTICS: Table = Table {
    name: "diagnostics",
    meaning: "One row for each kind of loss, damage or guess that ingest found.",
    first_decoder: 1,
    sources: &[],
    column_groups: &[columns! {
        kind: Text, "A fixed name, such as events_lost.";
        count: Int64, "How often it happened.";
        message: Text, "What happened, and what it does to the numbers.";
        severity: Text, "loss (data is missing; --strict fails), warning (reports repeat it) or note.";
    }],
};

pub static PROCESSES: Table = Table {
    name: "processes",
    meaning: "One row for each lifetime of a process.",
    first_decoder: 1,
    sources: &[EventSource {
        name: "processes",
        description: "process records",
        hooks: &[0x0301..=0x0304, 0x0327..=0x0327],
        enabled_by: &[PROC_THREAD],
        always_occurs: true,
        xperf_flags: &[PROC_THREAD],
        wpr_profile: Some("GeneralProfile"),
        ..EventSource::BLANK
    }],
    column_groups: &[columns! {
        process_key: Int32, "Names this lifetime within the trace.";
        pid: Int32, "Process id.";
        parent_pid: Int32, "Id of the process that started it.";
        name: Text, "File name of the program.";
        command_line: Text, "The command line.";
        session_id: Int32, "Logon session.";
        start_ns: Int64, "When it started. NULL if before the trace.";
        end_ns: Int64, "When it ended. NULL if outside the trace.";
        exit_status: Int32, "Its exit code, once it has ended.";
        parent_key: Int32, "The parent's process_key, if the trace has the parent.";
        user_sid: Text, "The account that it runs under.";
        object_address: Address, "The kernel's process object (xperf's UniqueKey).";
        is_defunct: Bool, "It had exited before the trace could see it run.";
        is_inferred: Bool, "No process record describes it; other events give its id.";
    }],
};

pub static THREADS: Table = Table {
    name: "threads",
    meaning: "One row for each lifetime of a thread. Each CPU has an idle thread of its own.",
    first_decoder: 1,
    sources: &[EventSource {
        name: "threads",
        description: "thread records",
        hooks: &[0x0501..=0x0504, 0x0548..=0x0548],
        enabled_by: &[PROC_THREAD],
        always_occurs: true,
        xperf_flags: &[PROC_THREAD],
        wpr_profile: Some("GeneralProfile"),
        ..EventSource::BLANK
    }],
    column_groups: &[columns! {
        thread_key: Int32, "Names this lifetime within the trace.";
        process_key: Int32, "Its process, in processes.";
        pid: Int32, "Process id.";
        tid: Int32, "Thread id.";
        name: Text, "The last name that the program gave it.";
        start_ns: Int64, "When it started. NULL if before the trace.";
        end_ns: Int64, "When it ended. NULL if after the trace.";
        start_frame_id: Int32, "Its start routine, in frames.";
        is_inferred: Bool, "No thread record describes it; other events give its id.";
    }],
};

pub static IMAGES: Table = Table {
    name: "images",
    meaning: "One row for each mapping of a program, library or driver. Drivers have pid 0.",
    first_decoder: 1,
    sources: &[EventSource {
        name: "images",
        description: "image records",
        hooks: &[0x030A..=0x030A, 0x1402..=0x1404, 0x140A..=0x140A],
        enabled_by: &[LOADER],
        always_occurs: true,
        xperf_flags: &[PROC_THREAD, LOADER],
        wpr_profile: Some("GeneralProfile"),
        ..EventSource::BLANK
    }],
    column_groups: &[
        columns! {
            process_key: Int32, "The process, in processes.";
            pid: Int32, "Process id.";
            name: Text, "File name, in lower case.";
            path: Text, "Full path, with a drive letter where the trace gives one.";
            base: Address, "First address.";
            size: Int64, "Size in memory.";
            load_ns: Int64, "When it was loaded. NULL if before the trace.";
            unload_ns: Int64, "When it was unloaded. NULL if after the trace.";
        },
        PDB,
        columns! {
            checksum: Int64, "Checksum from the PE header.";
            pe_timestamp: Int64, "Time stamp from the PE header.";
            file_version: Text, "Version of the file. Only merged traces have it.";
        },
    ],
};

pub static CSWITCH: Table = Table {
    name: "cswitch",
    meaning: "One row for each context switch. It describes the thread switched in: the wait that ends here, and the run that follows.",
    first_decoder: 1,
    sources: &[SWITCHES, WAKE_UPS],
    column_groups: &[
        columns! {
            ts_ns: Int64, "Time of the switch.";
            cpu: Int32, "The processor.";
        },
        WHO,
        columns! {
            priority: Int32, "Priority of the thread switched in. Compact switches lack it.";
            old_tid: Int32, "The thread switched out.";
            old_thread_key: Int32, "Its lifetime, in threads.";
            old_state: Text, "The state in which it leaves, such as Waiting or Ready.";
            old_wait_reason: Text, "Why it leaves. A wait only if old_state is Waiting, GateWait or WaitingForProcessInSwap.";
            last_switch_out_ns: Int64, "When the new thread last left a CPU. NULL for idle threads.";
            ready_ts_ns: Int64, "When it became runnable: its first wake-up since then, or last_switch_out_ns if it was preempted or was woken while leaving.";
            off_cpu_ns: Int64, "ts_ns - last_switch_out_ns (WPA's TimeSinceLast).";
            wait_ns: Int64, "ready_ts_ns - last_switch_out_ns (WPA's Waits). NULL for a wait without a ReadyThread event.";
            ready_ns: Int64, "ts_ns - ready_ts_ns (WPA's Ready).";
            run_ns: Int64, "Time until the next switch on this CPU. NULL for the last, and where the next one switches out another thread.";
            wait_reason: Text, "Reason of the wait that ends here. NULL after a preemption.";
            readying_pid: Int32, "Process that was running where the wake-up happened.";
            readying_tid: Int32, "Thread that was running there. A bystander if readied_by_dpc.";
            readying_thread_key: Int32, "Its lifetime, in threads.";
            readied_by_dpc: Bool, "A DPC woke the thread.";
            stack_id: Int32, "Where the new thread waited, in stacks.";
            ready_stack_id: Int32, "The code that woke it, in stacks.";
            old_priority: Int32, "Priority of the thread switched out.";
            last_state: Text, "The state in which the new thread last left a CPU.";
        },
    ],
};

pub static READYTHREAD: Table = Table {
    name: "readythread",
    meaning: "One row for each wake-up. It describes the thread woken.",
    first_decoder: 1,
    sources: &[WAKE_UPS],
    column_groups: &[
        columns! {
            ts_ns: Int64, "Time of the wake-up.";
            cpu: Int32, "The processor on which the waker ran.";
        },
        WHO,
        columns! {
            readying_tid: Int32, "Thread that was running there. A bystander if in_dpc.";
            readying_thread_key: Int32, "Its lifetime, in threads.";
            in_dpc: Bool, "A DPC did the waking.";
            stack_id: Int32, "The waker's stack, in stacks.";
            adjust_reason: Text, "Why the priority is raised: None, Unwait or Boost.";
            adjust_increment: Int32, "By how much.";
        },
    ],
};

pub static SAMPLES: Table = Table {
    name: "samples",
    meaning: "One row for each timer sample of a CPU.",
    first_decoder: 1,
    sources: &[EventSource {
        name: "samples",
        description: "CPU samples",
        hooks: &[0x0F2E..=0x0F2E],
        enabled_by: &[PROFILE],
        always_occurs: true,
        xperf_flags: &[PROC_THREAD, LOADER, PROFILE],
        xperf_arguments: "-stackwalk Profile",
        wpr_profile: Some("CPU"),
        ..EventSource::BLANK
    }],
    column_groups: &[
        columns! {
            ts_ns: Int64, "Time of the sample.";
            cpu: Int32, "The processor.";
        },
        WHO,
        columns! {
            weight_ns: Int64, "Time since the CPU's previous sample; the sampling interval for the first sample and after a gap.";
            in_dpc: Bool, "A DPC was running.";
            in_isr: Bool, "An interrupt service routine was running.";
            frame_id: Int32, "The sampled instruction, in frames.";
            stack_id: Int32, "The stack, in stacks.";
        },
    ],
};

pub static STACKS: Table = Table {
    name: "stacks",
    meaning: "One row for each distinct stack, with its kernel and user halves joined.",
    first_decoder: 1,
    sources: &[],
    column_groups: &[columns! {
        stack_id: Int32, "Names the stack within the trace.";
        frame_ids: Int32List, "Its frames from root to leaf, in frames.";
        frames: TextList, "The same as text: module!function, or module!0xRVA without symbols, or ?!0xADDRESS outside every image.";
        text_hash: Int64, "A hash of that text: equal for stacks that read the same, in any trace.";
        truncated_at: Int32, "The limit, 192 frames, at which Windows stopped walking; the first frame is then not the root. NULL for a whole stack.";
    }],
};

pub static FRAMES: Table = Table {
    name: "frames",
    meaning: "One row for each place in code, as a leaf or as a return address.",
    first_decoder: 1,
    sources: &[],
    column_groups: &[
        columns! {
            frame_id: Int32, "Names the frame within the trace.";
            module: Text, "File name of the image, or of a JIT method's assembly or script, in lower case.";
            rva: Address, "Offset from the image's base. NULL outside every image.";
            is_return: Bool, "A return address, whose names are those of the byte before it.";
            function: Text, "The function, if a PDB or the events of a JIT compiler gave it.";
            source_file: Text, "Its source file at this place.";
            line: Int32, "The line in that file.";
            inlined: TextList, "Functions inlined at this place, outermost first.";
        },
        PDB,
        columns! {
            image_size: Int64, "The image's size in memory.";
            address: Address, "The address itself, outside every image.";
            process_key: Int32, "The process in which that address lies. NULL for kernel addresses.";
            unresolved_reason: Text, "Why it has no function.";
        },
    ],
};

pub static DISKIO: Table = Table {
    name: "diskio",
    meaning: "One row for each disk read, write or flush. It describes the thread that issued it.",
    first_decoder: 1,
    sources: &[EventSource {
        name: "disk",
        description: "disk I/Os",
        hooks: &[0x010A..=0x010B, 0x010E..=0x010E],
        enabled_by: &[DISK_IO],
        xperf_flags: &[PROC_THREAD, LOADER, DISK_IO, flag("DISK_IO_INIT", 0, 0x400), FILENAME],
        wpr_profile: Some("DiskIO"),
        ..EventSource::BLANK
    }],
    column_groups: &[
        columns! {
            start_ns: Int64, "When it was issued.";
            ts_ns: Int64, "When it completed.";
        },
        WHO,
        columns! {
            operation: Text, "Read, Write or Flush.";
            disk: Int32, "Number of the physical disk.";
            offset_bytes: Int64, "Position on the disk. NULL for a flush.";
            size_bytes: Int64, "Bytes moved. 0 for a flush.";
            io_ns: Int64, "ts_ns - start_ns, queueing included (WPA's IO Time).";
            service_ns: Int64, "The smaller of io_ns and the time since the disk's previous completion (WPA's Disk Service Time).";
            queue_depth: Int32, "Other I/Os in flight on the disk when it was issued (WPA's QD/I).";
            priority: Text, "VeryLow, Low, Normal, High or Critical.";
            path: Text, "The file, with a drive letter where the trace gives one.";
            stack_id: Int32, "The stack that issued it, in stacks.";
            irp_flags: Int64, "Flags of the request: 0x1 no cache, 0x2 paging, 0x4 synchronous.";
        },
    ],
};

pub static HARDFAULTS: Table = Table {
    name: "hardfaults",
    meaning: "One row for each page fault that read from a file. Its read is in diskio too.",
    first_decoder: 1,
    sources: &[EventSource {
        name: "faults",
        description: "hard faults",
        hooks: &[0x0220..=0x0220],
        enabled_by: &[HARD_FAULTS],
        xperf_flags: &[PROC_THREAD, LOADER, HARD_FAULTS, FILENAME],
        wpr_profile: Some("GeneralProfile"),
        ..EventSource::BLANK
    }],
    column_groups: &[
        columns! {
            start_ns: Int64, "When the fault began.";
            ts_ns: Int64, "When it was resolved.";
        },
        WHO,
        columns! {
            duration_ns: Int64, "ts_ns - start_ns.";
            size_bytes: Int64, "Bytes read.";
            path: Text, "The file, with a drive letter where the trace gives one.";
            stack_id: Int32, "The faulting stack, in stacks.";
            offset_bytes: Int64, "Position in the file.";
            address: Address, "The address that faulted.";
        },
    ],
};

pub static FILES: Table = Table {
    name: "files",
    meaning: "One row for each time that the trace names a file. Keys are reused.",
    first_decoder: 1,
    sources: &[],
    column_groups: &[columns! {
        ts_ns: Int64, "Time of the naming; for most files that of the final rundown.";
        file_key: Address, "The kernel's key for the file.";
        path: Text, "The file, with a drive letter where the trace gives one.";
    }],
};

pub static DPCISR: Table = Table {
    name: "dpcisr",
    meaning: "One row for each deferred procedure call or interrupt service routine.",
    first_decoder: 1,
    sources: &[EventSource {
        name: "interrupts",
        description: "DPCs or ISRs",
        hooks: &[0x0F32..=0x0F32, 0x0F42..=0x0F45, 0x0F5F..=0x0F5F],
        enabled_by: &[DPC, INTERRUPT],
        xperf_flags: &[PROC_THREAD, LOADER, DPC, INTERRUPT],
        wpr_profile: Some("GeneralProfile"),
        ..EventSource::BLANK
    }],
    column_groups: &[columns! {
        start_ns: Int64, "When it began.";
        ts_ns: Int64, "When it ended.";
        cpu: Int32, "The processor.";
        kind: Text, "DPC, TimerDPC, ThreadedDPC or ISR.";
        duration_ns: Int64, "ts_ns - start_ns.";
        exclusive_ns: Int64, "The same less the DPCs and ISRs that interrupted it.";
        frame_id: Int32, "The routine, in frames.";
        is_sampling: Bool, "It is the profiler's own interrupt: an ISR that took a sample.";
        vector: Int32, "An ISR's interrupt vector.";
        interrupted_thread_key: Int32, "The thread that had the CPU, if the trace has context switches.";
    }],
};

pub static MARKS: Table = Table {
    name: "marks",
    meaning: "One row for each mark set with xperf -m or wpr -marker.",
    first_decoder: 1,
    sources: &[EventSource {
        name: "marks",
        description: "marks",
        hooks: &[0x0F22..=0x0F22],
        xperf_flags: &[PROC_THREAD],
        wpr_profile: Some("GeneralProfile"),
        later_commands: [Some("xperf -m LABEL"), Some("wpr -marker LABEL")],
        ..EventSource::BLANK
    }],
    column_groups: &[columns! {
        ts_ns: Int64, "Time of the mark.";
        label: Text, "Its text.";
    }],
};

pub static SYSCONFIG: Table = Table {
    name: "sysconfig",
    meaning: "One row for each fact about the machine.",
    first_decoder: 1,
    sources: &[EventSource {
        name: "configuration",
        description: "configuration records",
        hooks: &[0x0B0A..=0x0B0C, 0x0B0F..=0x0B0F, 0x0B23..=0x0B23],
        xperf_flags: &[PROC_THREAD],
        wpr_profile: Some("GeneralProfile"),
        later_commands: [Some("xperf -d FILE"), None],
        ..EventSource::BLANK
    }],
    column_groups: &[columns! {
        section: Text, "The subject, such as cpu, disk or service.";
        item: Text, "Which one, where there can be several.";
        key: Text, "The fact's name.";
        value: Text, "The fact.";
    }],
};

pub static PROCESSMEMORY: Table = Table {
    name: "processmemory",
    meaning: "One row for each reading of a process's memory counters: at its exit, and when logging stops.",
    first_decoder: 2,
    sources: &[EventSource {
        name: "processmemory",
        description: "memory counters",
        hooks: &[0x0320..=0x0321],
        enabled_by: &[PERF_COUNTER],
        always_occurs: true,
        xperf_flags: &[PROC_THREAD, PERF_COUNTER],
        wpr_profile: Some("GeneralProfile"),
        ..EventSource::BLANK
    }],
    column_groups: &[columns! {
        ts_ns: Int64, "Time of the reading.";
        pid: Int32, "Process id.";
        process_key: Int32, "The process's lifetime, in processes.";
        process_name: Text, "The process's file name.";
        at_exit: Bool, "The process was exiting.";
        page_faults: Int64, "Page faults since it started.";
        handles: Int64, "Open handles.";
        peak_virtual_bytes: Int64, "The most address space that it had.";
        peak_working_set_bytes: Int64, "Its largest working set.";
        peak_commit_bytes: Int64, "Its largest commit charge.";
        peak_paged_pool_bytes: Int64, "The most paged pool charged to it.";
        peak_nonpaged_pool_bytes: Int64, "The most non-paged pool.";
        virtual_bytes: Int64, "Its address space now.";
        working_set_bytes: Int64, "Its working set now.";
        commit_bytes: Int64, "Its commit charge now.";
        paged_pool_bytes: Int64, "Its paged pool now.";
        nonpaged_pool_bytes: Int64, "Its non-paged pool now.";
        private_bytes: Int64, "Its private pages now.";
    }],
};
