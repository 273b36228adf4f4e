/// Escapes control characters and bidirectional overrides, so that text from a trace cannot send commands to a
/// terminal, start a new line or reorder what is shown.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        let sets_text_direction = matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || sets_text_direction {
            safe.extend(character.escape_default())
        } else {
            safe.push(character)
        }
    }
    safe
}
