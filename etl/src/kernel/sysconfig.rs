//! Facts about the machine, from the kernel's configuration records and from those that a merge adds.

use crate::hooks;
use crate::payload::Payload;
use crate::record::Record;

/// What one record says about one item, such as a disk or a service.
#[derive(Clone, Debug)]
pub struct Facts {
    pub section: &'static str,
    pub item: Option<String>,
    pub values: Vec<(&'static str, String)>,
}

macro_rules! facts {
    ($section:literal, $item:expr; $($key:literal: $value:expr),* $(,)?) => {
        Facts { section: $section, item: $item, values: vec![$(($key, $value.to_string())),*] }
    };
}

type Parser = fn(Payload, u16) -> Option<Facts>;

/// Returns the parser for a kernel configuration record, or `None` if the hook has no parser here.
pub fn parser(hook: u16) -> Option<Parser> {
    Some(match hook {
        hooks::CONFIG_CPU => machine,
        hooks::CONFIG_DISK => disk,
        hooks::CONFIG_VOLUME => volume,
        hooks::CONFIG_NETWORK_ADAPTER => network_adapter,
        hooks::CONFIG_VIDEO => video,
        hooks::CONFIG_SERVICE => service,
        hooks::CONFIG_POWER => power,
        hooks::CONFIG_IRQ => irq,
        hooks::CONFIG_DEVICE => device,
        hooks::CONFIG_IDE_CHANNEL => ide_channel,
        hooks::CONFIG_PLATFORM => platform,
        hooks::CONFIG_PROCESSOR => processor,
        _ => return None,
    })
}

fn machine(mut fields: Payload, version: u16) -> Option<Facts> {
    let mut facts = facts!("machine", None;
        "mhz": fields.u32()?, "cpus": fields.u32()?, "memory_mb": fields.u32()?,
        "page_size": fields.u32()?, "allocation_granularity": fields.u32()?,
        "computer_name": fields.fixed_wide_text(256)?, "domain": fields.fixed_wide_text(134)?,
    );
    let architecture = fields.at(2 * fields.pointer_size()).and_then(|mut tail| tail.u16());
    let name = match architecture.filter(|_| version >= 3) {
        Some(0) => "x86",
        Some(9) => "x64",
        Some(12) => "ARM64",
        _ => "",
    };
    facts.values.push(("architecture", name.to_owned()));
    Some(facts)
}

fn disk(mut fields: Payload, _version: u16) -> Option<Facts> {
    Some(facts!("disk", Some(fields.u32()?.to_string());
        "bytes_per_sector": fields.u32()?, "sectors_per_track": fields.u32()?,
        "tracks_per_cylinder": fields.u32()?, "cylinders": fields.u64()?,
        "model": fields.skip(16).and_then(|()| fields.fixed_wide_text(256))?,
        "partitions": fields.u32()?, "write_cache": fields.u8()? != 0,
        "boot_drive": fields.at(1)?.fixed_wide_text(3)?,
    ))
}

fn volume(mut fields: Payload, _version: u16) -> Option<Facts> {
    let mut sizes = fields.at(40)?;
    let mut clusters = fields.at(56)?;
    Some(facts!("volume", Some(fields.at(28)?.fixed_wide_text(4)?);
        "start_offset": fields.u64()?, "size_bytes": fields.u64()?, "disk": fields.u32()?,
        "partition": sizes.u32()?, "sectors_per_cluster": sizes.u32()?, "bytes_per_sector": sizes.u32()?,
        "free_clusters": clusters.i64()?, "total_clusters": clusters.i64()?,
        "file_system": clusters.fixed_wide_text(16)?,
    ))
}

fn network_adapter(mut fields: Payload, _version: u16) -> Option<Facts> {
    let (address, length) = (fields.array::<8>()?, fields.u32()? as usize);
    let mac: Vec<String> = address.iter().take(length).map(|byte| format!("{byte:02x}")).collect();
    let (ipv4_index, ipv6_index) = (fields.u32()?, fields.u32()?);
    Some(facts!("nic", Some(fields.wide_text());
        "mac": mac.join(":"), "ipv4_index": ipv4_index, "ipv6_index": ipv6_index,
        "addresses": fields.wide_text(), "dns_servers": fields.wide_text(),
    ))
}

fn video(mut fields: Payload, _version: u16) -> Option<Facts> {
    Some(facts!("video", Some(fields.at(20 + 2 * 512)?.fixed_wide_text(256)?);
        "memory_bytes": fields.u32()?, "width": fields.u32()?, "height": fields.u32()?,
        "bits_per_pixel": fields.u32()?, "refresh_hz": fields.u32()?, "chip": fields.fixed_wide_text(256)?,
    ))
}

fn service(mut fields: Payload, _version: u16) -> Option<Facts> {
    let (pid, state, tag) = (fields.u32()?, fields.u32()?, fields.u32()?);
    let states = ["Stopped", "Starting", "Stopping", "Running", "Continuing", "Pausing", "Paused"];
    let state =
        states.get((state as usize).wrapping_sub(1)).map_or_else(|| state.to_string(), |name| (*name).to_owned());
    let mut facts =
        facts!("service", Some(fields.wide_text()); "display_name": fields.wide_text(), "state": state, "tag": tag);
    if pid != 0 {
        facts.values.extend([("pid", pid.to_string()), ("process_name", fields.wide_text())]);
    }
    Some(facts)
}

fn power(mut fields: Payload, _version: u16) -> Option<Facts> {
    let [s1, s2, s3, s4, s5] = fields.array()?.map(|supported| supported != 0);
    Some(facts!("power", None; "s1": s1, "s2": s2, "s3": s3, "s4": s4, "s5": s5))
}

fn irq(mut fields: Payload, version: u16) -> Option<Facts> {
    let affinity = fields.u64()?;
    fields.skip(if version >= 3 { 4 } else { 0 })?;
    let (number, _length) = (fields.i32()?, fields.u32()?);
    Some(facts!("irq", Some(number.to_string()); "device": fields.wide_text(), "affinity": format!("{affinity:#x}")))
}

fn device(mut fields: Payload, version: u16) -> Option<Facts> {
    fields.skip(match version {
        ..4 => 12,
        4 => 24,
        5.. => 32,
    })?;
    Some(
        facts!("pnp", Some(fields.wide_text()); "description": fields.wide_text(), "friendly_name": fields.wide_text()),
    )
}

fn ide_channel(mut fields: Payload, _version: u16) -> Option<Facts> {
    Some(facts!("ide_channel", Some(fields.at(16)?.wide_text());
        "target": fields.u32()?, "device_type": fields.u32()?, "timing_mode": fields.u32()?,
    ))
}

fn platform(mut fields: Payload, _version: u16) -> Option<Facts> {
    Some(facts!("platform", None;
        "manufacturer": fields.wide_text(), "product": fields.wide_text(),
        "bios_date": fields.wide_text(), "bios_version": fields.wide_text(),
    ))
}

fn processor(mut fields: Payload, _version: u16) -> Option<Facts> {
    let (index, _features) = (fields.u32()?, fields.u32()?);
    Some(facts!("cpu", Some(index.to_string());
        "mhz": fields.u32()?, "name": fields.fixed_wide_text(64)?,
        "identifier": fields.fixed_wide_text(128)?, "vendor": fields.fixed_wide_text(16)?,
    ))
}

/// What a merge adds about the system.
pub enum SystemInfo {
    Build(Facts),
    Paths { system: String, windows: String },
    VolumeMapping { device: String, drive: String },
    Other,
}

impl SystemInfo {
    pub fn parse(record: &Record, opcode: u16) -> Option<Self> {
        let mut fields = record.payload();
        Some(match opcode {
            32 => {
                fields.skip(8)?;
                Self::Build(facts!("build", None; "build_lab": fields.wide_text(), "product": fields.wide_text()))
            }
            33 => Self::Paths { system: fields.wide_text(), windows: fields.wide_text() },
            35 => Self::VolumeMapping { device: fields.wide_text(), drive: fields.wide_text() },
            _ => Self::Other,
        })
    }
}
