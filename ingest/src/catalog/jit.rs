//! Tracks which JIT method was at which address, and when. Runtimes reuse the addresses.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use xparq_etl::kernel::image::file_name;
use xparq_etl::kernel::process::Stage;
use xparq_etl::providers::jit::{JitItem, JitRecord};
use xparq_symbols::Symbol;

use super::address_map::{AddressMap, Mapping};
use super::images::{Images, Module};
use super::lifetimes::Lifetime;
use super::processes::Processes;
use crate::findings::definitions::RecordTime;
use crate::ids::{Id, MethodId, ModuleId};

pub struct Method {
    pub module: Option<Arc<Module>>,
    pub symbol: Symbol,
}

pub struct JitCode {
    methods: Vec<Method>,
    pub map: AddressMap,
    /// The methods that are inside an image, as ReadyToRun and NGEN code is. The key is the module and the start
    /// RVA, and the value is the end RVA and the method.
    precompiled: BTreeMap<(ModuleId, u64), (u64, MethodId)>,
}

impl JitCode {
    pub fn new(records: &[(RecordTime, JitRecord)], images: &Images, processes: &mut Processes) -> Self {
        let mut units: HashMap<_, Vec<_>> = HashMap::default();
        for (when, JitRecord { pid, stage, item }) in records {
            if let JitItem::Unit { id, path } = item {
                let name =
                    file_name(path.split(['?', '#']).next().filter(|_| id.is_script).unwrap_or(path)).to_lowercase();
                let module = (!name.is_empty()).then(|| Arc::new(Module { name, size: 0, pdb: None }));
                units
                    .entry((processes.owner_or_inferred(*pid, when.ts_ns), *id))
                    .or_default()
                    .push((when, *stage, module, path));
            }
        }
        let mut methods = Vec::<Method>::new();
        let mut mappings = Vec::<Mapping>::new();
        let mut latest: HashMap<_, usize> = HashMap::default();
        let mut precompiled = BTreeMap::new();
        for (when, JitRecord { pid, stage, item }) in records {
            let JitItem::Method { address, size, unit, name, line } = item else { continue };
            let process = processes.owner_or_inferred(*pid, when.ts_ns);
            let ts_ns = when.ts_ns;
            let previous = latest.get(&(process, *address)).copied();
            let continues = |&index: &usize| {
                methods[index].symbol.function == *name && mappings[index].lifetime.accepts(*stage, ts_ns)
            };
            if let Some(index) = previous.filter(continues) {
                mappings[index].lifetime.note(*stage, ts_ns);
                continue;
            }
            // The ids of units (modules and scripts) are reused too. A load record names the methods that follow
            // it, and any other record names those before it.
            let namings = units.get(&(process, *unit)).map_or(&[][..], Vec::as_slice);
            let (before, after) = namings.split_at(namings.partition_point(|naming| naming.0 < when));
            let loaded = before.last().filter(|naming| naming.1 != Stage::End);
            let naming =
                loaded.or(after.first().filter(|naming| naming.1 != Stage::Start)).or(before.last()).or(after.first());
            let source_file =
                naming.filter(|naming| unit.is_script && !naming.3.is_empty()).map(|naming| naming.3.clone());
            let symbol = Symbol { function: name.clone(), source_file, line: *line, inlined: Vec::new() };
            let lifetime = Lifetime::begun_by(*stage, ts_ns, previous.map(|index| &mappings[index].lifetime));
            if let Some(image) =
                images.map.locate(Some(process), *address, ts_ns).mapping.map(|index| &images.all[index])
            {
                let rva = address - image.base;
                let method = MethodId::from_index(methods.len());
                precompiled.entry((image.module, rva)).or_insert((rva.saturating_add(*size), method));
            }
            latest.insert((process, *address), methods.len());
            methods.push(Method { module: naming.and_then(|naming| naming.2.clone()), symbol });
            mappings.push(Mapping {
                space: Some(process),
                addresses: *address..address.saturating_add(*size),
                lifetime,
            });
        }
        Self { methods, map: AddressMap::new(mappings.len(), |index| mappings[index].clone()), precompiled }
    }

    /// Returns the precompiled method at `rva` in `module`, or `None` if no process's runtime named one there.
    pub fn precompiled(&self, module: ModuleId, rva: u64) -> Option<&Method> {
        let (_, &(end, method)) = self.precompiled.range((module, 0)..=(module, rva)).next_back()?;
        (rva < end).then(|| self.method(method))
    }

    pub fn method(&self, id: MethodId) -> &Method {
        &self.methods[id.index()]
    }
}
