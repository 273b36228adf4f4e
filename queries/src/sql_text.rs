//! SQL as text: quoting values, and finding where statements and comments end.

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

/// Writes text as a literal. Nothing from a trace, a tag or an option reaches SQL another way.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// How far some typed SQL has got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StatementEnd {
    /// It holds only spaces and comments.
    Blank,
    Open,
    /// It ends in a semicolon that is in no literal or comment.
    Closed,
}

pub fn statement_end(sql: &str) -> StatementEnd {
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize();
    match tokens.map(|tokens| tokens.into_iter().rfind(|token| !matches!(token, Token::Whitespace(_)))) {
        Ok(Some(Token::SemiColon)) => StatementEnd::Closed,
        // What a comment hides behind a lone CR must reach the parser, which refuses it.
        Ok(None) if !comment_hides_a_line(sql) => StatementEnd::Blank,
        _ => StatementEnd::Open,
    }
}

/// The parser ends a `--` comment only at a line feed, so it would skip what follows a lone carriage return.
pub fn comment_hides_a_line(sql: &str) -> bool {
    let hides = |token: &Token| match token {
        Token::Whitespace(Whitespace::SingleLineComment { comment, .. }) => comment.trim_end().contains('\r'),
        _ => false,
    };
    sql.contains('\r') && Tokenizer::new(&GenericDialect, sql).tokenize().is_ok_and(|tokens| tokens.iter().any(hides))
}
