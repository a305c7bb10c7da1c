//! What a file of each format means, and where in its text each key and value stands.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use miette::{Result, bail, miette};
use serde_json::Value;
use yaml_edit::{AsYaml, SyntaxKind, YamlFile, YamlNode};

use crate::admit::json::CURE;
use crate::evidence::openclaw::config;
use crate::evidence::{configs, dotenv};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::admit) enum Format {
    Json5,
    Yaml,
    Dotenv,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Map,
    List,
    /// A word, a number or a text in quotes.
    Text,
    /// An alias, a tagged value, or no value at all.
    Other,
}

pub(super) struct Node {
    pub kind: Kind,
    pub span: Range<usize>,
    /// Whether its members stand in brackets, and not in lines.
    pub is_bracketed: bool,
    pub members: Vec<Member>,
}

pub(super) struct Member {
    /// It is empty in a list.
    pub key: String,
    pub span: Range<usize>,
    pub value: Node,
}

impl Node {
    fn leaf(kind: Kind, span: Range<usize>) -> Self {
        Self { kind, span, is_bracketed: false, members: Vec::new() }
    }

    fn lines(members: Vec<Member>, text: &str) -> Self {
        Self { members, ..Self::leaf(Kind::Map, 0..text.len()) }
    }
}

impl Format {
    /// The error quotes nothing of the text, which holds secrets.
    pub(super) fn read(self, text: &str) -> Result<Value> {
        let value = match self {
            Self::Json5 => config::parse(text).map_err(|it| miette!(help = CURE, "{it}"))?,
            // yaml-edit gives the outline, but lets broken files pass. This also checks its edits.
            Self::Yaml => configs::yaml(text).map_err(|it| miette!(help = CURE, "{it}"))?,
            Self::Dotenv => {
                dotenv::bindings(text).into_iter().map(|it| (it.name, it.value)).collect()
            }
        };
        if !value.is_object() {
            bail!(help = CURE, "it should hold keys with their values");
        }
        Ok(value)
    }

    pub(super) fn outline(self, text: &str) -> Option<Node> {
        // Spaces in place of a byte-order mark keep every offset.
        match self {
            Self::Json5 => {
                let text =
                    text.replacen('\u{feff}', "   ", usize::from(text.starts_with('\u{feff}')));
                let parsed =
                    jsonc_parser::parse_to_ast(&text, &Default::default(), &config::options());
                Some(json_node(&parsed.ok()?.value?))
            }
            Self::Yaml => {
                let file: YamlFile = text.parse().ok()?;
                match file.document().and_then(|it| it.as_mapping()) {
                    Some(mapping) => yaml_node(&YamlNode::Mapping(mapping), text),
                    None => Some(Node::lines(Vec::new(), text)),
                }
            }
            Self::Dotenv => {
                let member = |it: dotenv::Binding| Member {
                    key: it.name,
                    span: it.span,
                    value: Node::leaf(Kind::Text, it.written),
                };
                Some(Node::lines(dotenv::bindings(text).into_iter().map(member).collect(), text))
            }
        }
    }

    /// How a value of ours is written. An empty map in YAML is nothing, so that lines can follow.
    pub fn write(self, value: &Value) -> String {
        match (self, value) {
            (Self::Dotenv, Value::String(text)) => text.clone(),
            (Self::Yaml, Value::Object(map)) if map.is_empty() => String::new(),
            (_, Value::Array(items)) => {
                let items: Vec<_> = items.iter().map(|it| Self::Json5.write(it)).collect();
                format!("[{}]", items.join(", "))
            }
            (_, Value::Object(map)) => {
                let member =
                    |(key, value): (&String, _)| Self::Json5.member(key, &Self::Json5.write(value));
                format!("{{{}}}", map.iter().map(member).collect::<Vec<_>>().join(", "))
            }
            (_, plain) => plain.to_string(),
        }
    }

    pub(super) fn member(self, key: &str, written: &str) -> String {
        match self {
            Self::Json5 => format!("{}: {written}", Value::from(key)),
            Self::Yaml => format!("{key}: {written}").trim_end().to_owned(),
            Self::Dotenv => format!("{key}={written}"),
        }
    }
}

fn json_node(value: &ast::Value) -> Node {
    let span = value.start()..value.end();
    let member = |key: &str, start, value| {
        let value = json_node(value);
        Member { key: key.to_owned(), span: start..value.span.end, value }
    };
    let (kind, members) = match value {
        ast::Value::Object(object) => {
            let members = object.properties.iter();
            (Kind::Map, members.map(|it| member(it.name.as_str(), it.start(), &it.value)).collect())
        }
        ast::Value::Array(array) => {
            (Kind::List, array.elements.iter().map(|it| member("", it.start(), it)).collect())
        }
        _ => return Node::leaf(Kind::Other, span),
    };
    Node { kind, span, is_bracketed: true, members }
}

/// Where a node's words are, without the comments, line ends and comma that yaml-edit counts to it.
fn words(node: &YamlNode) -> Option<Range<usize>> {
    use SyntaxKind::{BOM, COMMA, COMMENT, INDENT, NEWLINE, WHITESPACE};
    let tokens = node.as_node()?.descendants_with_tokens().filter_map(|it| it.into_token());
    let mut spans = tokens.filter_map(|token| {
        let (start, length) =
            (usize::from(token.text_range().start()), token.text().trim_end().len());
        let is_filler = [BOM, COMMA, COMMENT, INDENT, NEWLINE, WHITESPACE].contains(&token.kind());
        (!is_filler && length > 0).then_some(start..start + length)
    });
    let first = spans.next()?;
    Some(first.start..spans.last().map_or(first.end, |last| last.end))
}

fn yaml_node(node: &YamlNode, text: &str) -> Option<Node> {
    let span = words(node)?;
    let mut members = Vec::new();
    let (kind, is_bracketed) = match node {
        YamlNode::Mapping(mapping) => {
            for entry in mapping.entries() {
                let key = entry.key_node()?;
                let Range { start, end } = words(&key)?;
                let colon = end + text.get(end..)?.find(':').map_or(0, |it| it + 1);
                let value = entry.value_node().and_then(|it| yaml_node(&it, text));
                let value = value.unwrap_or_else(|| Node::leaf(Kind::Other, colon..colon));
                let key = key.as_scalar().map(|it| it.as_string()).unwrap_or_default();
                members.push(Member { key, span: start..value.span.end, value });
            }
            (Kind::Map, mapping.is_flow_style())
        }
        YamlNode::Sequence(sequence) => {
            for value in sequence.values().filter_map(|it| yaml_node(&it, text)) {
                members.push(Member { key: String::new(), span: value.span.clone(), value });
            }
            (Kind::List, sequence.is_flow_style())
        }
        YamlNode::Scalar(_) => (Kind::Text, false),
        _ => (Kind::Other, false),
    };
    Some(Node { kind, span, is_bracketed, members })
}
