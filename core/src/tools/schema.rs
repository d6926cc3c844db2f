//! Between the tools' types and the JSON that models see and send.

use std::{borrow::Cow, sync::LazyLock};

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, transform::RecursiveTransform};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::calls::Call;
use crate::{
    change::Step,
    error::{Result, refusal, refuse},
    ports::brain::ToolSpec,
    secrets::Secrets,
};

static CALL: LazyLock<Value> = LazyLock::new(|| {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<Call>().to_value()
});

pub static SPECS: LazyLock<Vec<ToolSpec>> = LazyLock::new(|| {
    let spec = |(name, variant, arguments): (&'static str, &Value, &Value)| {
        let mut schema = arguments.clone();
        schema["properties"] = arguments.get("properties").cloned().unwrap_or(json!({}));
        ToolSpec { name, description: variant["description"].as_str().unwrap_or_default().into(), schema }
    };
    variants(&CALL).map(spec).collect()
});

pub fn parse(name: &str, mut arguments: Value, secrets: &Secrets) -> Result<Call> {
    if SPECS.iter().all(|spec| spec.name != name) {
        refuse!(
            "There is no tool {name}. The tools are: {}.",
            SPECS.iter().map(|spec| spec.name).collect::<Vec<_>>().join(", ")
        );
    }
    secrets.clean_all(&mut arguments);
    drop_nulls(&mut arguments);
    let arguments = if arguments.is_null() { json!({}) } else { arguments };
    variant(name, arguments)
        .map_err(|why| refusal!("Bad arguments for {name}: {why}. Nothing was done. Fix them and call it again."))
}

/// Reads an enum's variant from its fields, and names the field that is wrong.
fn variant<T: DeserializeOwned>(name: &str, fields: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(json!({ name: fields })).map_err(|error| {
        let path = error.path().to_string();
        let why = error.into_inner().to_string();
        path.split_once('.')
            .map_or_else(|| why.clone(), |(_, field)| format!("in `{field}`, {why}"))
            .trim_end_matches('.')
            .into()
    })
}

/// A null means that a field was not given.
fn drop_nulls(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, value| !value.is_null());
        fields.values_mut().for_each(drop_nulls);
    } else if let Value::Array(values) = value {
        values.iter_mut().for_each(drop_nulls);
    }
}

/// Drops what costs tokens in every request and tells a model nothing.
fn simplify(schema: &mut Schema) {
    for noise in ["format", "default", "minimum", "additionalProperties"] {
        schema.remove(noise);
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

/// Each variant of an enum's schema: its name, its schema, and the schema of its fields.
fn variants(schema: &Value) -> impl Iterator<Item = (&str, &Value, &Value)> {
    schema["oneOf"].as_array().into_iter().flatten().filter_map(|variant| {
        let (name, fields) = variant["properties"].as_object()?.iter().next()?;
        Some((name.as_str(), variant, fields))
    })
}

/// A step as a model writes it: one flat object with an `op`. A schema for each kind would be five times as long.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct StepArgument(pub Step);

impl TryFrom<Map<String, Value>> for StepArgument {
    type Error = String;

    fn try_from(mut fields: Map<String, Value>) -> Result<Self, String> {
        let Some(Value::String(op)) = fields.remove("op") else { return Err("missing field `op`".into()) };
        variant(&op, fields.into()).map(Self)
    }
}

impl JsonSchema for StepArgument {
    fn schema_name() -> Cow<'static, str> {
        "Step".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let steps = Step::json_schema(generator).to_value();
        let (mut properties, mut groups) = (Map::new(), Vec::<(Vec<&str>, String)>::new());
        for (op, _, fields) in variants(&steps) {
            let fields = fields["properties"].as_object().cloned().unwrap_or_default();
            let names = fields.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            match groups.last_mut() {
                Some((ops, same)) if *same == names => ops.push(op),
                _ => groups.push((vec![op], names)),
            }
            for (name, field) in fields {
                properties.entry(name).or_insert(field);
            }
        }
        let ops: Vec<&str> = groups.iter().flat_map(|(ops, _)| ops).copied().collect();
        let usage: Vec<String> = groups.iter().map(|(ops, fields)| format!("{}: {fields}.", ops.join("/"))).collect();
        let description = format!(
            "Give only the fields that the op takes and that you mean to set. \"\" clears one, and a list replaces the old \
             list. {}",
            usage.join(" ")
        );
        properties.insert("op".into(), json!({ "type": "string", "enum": ops }));
        schemars::json_schema!({ "type": "object", "description": description, "properties": properties, "required": ["op"] })
    }
}
