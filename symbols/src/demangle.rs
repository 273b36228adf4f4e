use msvc_demangler::DemangleFlags;

/// Converts a public symbol's linker name to the name in the source code, without parameters.
pub fn demangle(name: &str, is_x86: bool) -> String {
    if name.starts_with('?') {
        return msvc_demangler::demangle(name, DemangleFlags::NAME_ONLY | DemangleFlags::NO_CLASS_TYPE)
            .unwrap_or_else(|_| name.to_owned());
    } else if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}");
    }
    // On x86, `_name@8` and `@name@8` give the calling convention and the size of the arguments.
    let decorated = name.strip_prefix(['_', '@']).and_then(|rest| rest.rsplit_once('@'));
    match decorated {
        Some((plain, size)) if is_x86 && size.parse::<u32>().is_ok() => plain.to_owned(),
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn cpp_rust_and_stdcall_names_are_demangled_and_plain_names_are_kept() {
        assert_eq!(demangle("?Draw@Button@ui@@QEAAXH@Z", false), "ui::Button::Draw");
        assert_eq!(demangle("_ZN4shop4cart5total17h0123456789abcdefE", false), "shop::cart::total");
        assert_eq!(demangle("_Sleep@4", true), "Sleep");
        assert_eq!(demangle("_chkstk", false), "_chkstk");
    }
}
