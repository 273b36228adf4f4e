/// Decodes a user's text file as UTF-8 or UTF-16. Windows tools write both, with and without a byte order mark. Returns
/// `None` if it is neither.
pub fn decode_text(bytes: &[u8]) -> Option<String> {
    let encoding = match bytes {
        [1..=0x7F, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=0x7F, ..] => encoding_rs::UTF_16BE,
        _ => encoding_rs::UTF_8,
    };
    let (text, _, is_malformed) = encoding.decode(bytes);
    let text = text.trim_end_matches('\0');
    (!is_malformed && !text.contains('\0')).then(|| text.to_owned())
}
