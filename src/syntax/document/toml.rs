//! TOML.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Data, Loaded, Node, rejected, too_deep, too_many_values};
use crate::machine::limits;
use crate::model::{Origin, Source};

pub(super) fn parse(source: &Arc<Source>) -> Loaded {
    // The parser holds every token at once, so this counts their starts, inside strings too.
    if source.text.bytes().filter(|byte| b",=.[]{}\"'\n ".contains(byte)).count() > limits::VALUES {
        return too_many_values(source);
    }
    let (table, errors) = DeTable::parse_recoverable(&source.text);
    let root = Node::new(Origin::new(source, table.span()), map(source, table.get_ref()));
    match errors.first() {
        None => Loaded::Parsed(root),
        Some(error) if error.message().contains("recurs") => too_deep(source),
        Some(error) => {
            let problem = format!("invalid TOML ({})", error.message().trim());
            rejected(source, problem, error.span().unwrap_or(0..0), Some(root))
        }
    }
}

fn map(source: &Arc<Source>, table: &DeTable) -> Data {
    Data::map(table.iter().map(|(key, value)| {
        (key.get_ref().to_string(), Origin::new(source, key.span()), convert(source, value))
    }))
}

fn convert(source: &Arc<Source>, value: &Spanned<DeValue>) -> Node {
    let data = match value.get_ref() {
        DeValue::String(text) => Data::Text(text.to_string()),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).map_or(Data::Float(f64::NAN), Data::Integer)
        }
        DeValue::Float(number) => Data::Float(number.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Boolean(value) => Data::Bool(*value),
        DeValue::Datetime(time) => Data::Text(time.to_string()),
        DeValue::Array(items) => Data::List(items.iter().map(|item| convert(source, item)).collect()),
        DeValue::Table(table) => map(source, table),
    };
    Node::new(Origin::new(source, value.span()), data)
}
