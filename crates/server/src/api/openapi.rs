//! One table gives both the router and its OpenAPI document, which is read off the handlers' types.

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, on};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::error::Refusal;

pub(super) struct Api {
    pub(super) router: Router,
    paths: Map<String, Value>,
    schemas: Schemas,
}

/// A field with a default is optional in a request, and always there in a response.
pub(super) struct Schemas {
    requests: SchemaGenerator,
    responses: SchemaGenerator,
}

/// An extractor or a response that can write its part of an operation.
pub(super) trait Describe {
    fn describe(_operation: &mut Value, _schemas: &mut Schemas) {}
}

pub(super) trait DescribedHandler<Arguments> {
    fn describe(operation: &mut Value, schemas: &mut Schemas);
}

macro_rules! described_handler {
    ($($argument:ident),*) => {
        impl<F, Running, Response, $($argument),*> DescribedHandler<($($argument,)*)> for F
        where
            F: Fn($($argument),*) -> Running,
            Running: Future<Output = Result<Response, Refusal>>,
            Response: Describe,
            $($argument: Describe,)*
        {
            fn describe(operation: &mut Value, schemas: &mut Schemas) {
                $($argument::describe(operation, schemas);)*
                Response::describe(operation, schemas);
            }
        }
    };
}
described_handler!(A);
described_handler!(A, B);
described_handler!(A, B, C);
described_handler!(A, B, C, D);

impl Api {
    pub(super) fn new() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        let schemas = Schemas {
            requests: settings.clone().into_generator(),
            responses: settings.for_serialize().into_generator(),
        };
        Self { router: Router::new(), paths: Map::new(), schemas }
    }

    /// Adds an operation. `route` is a method and a path under `/api`, such as `GET /me`.
    pub(super) fn add<H, T: 'static, Arguments>(&mut self, id: &str, route: &str, summary: &str, handler: H)
    where
        H: Handler<T, ()> + DescribedHandler<Arguments>,
    {
        let (method, path) = route.split_once(' ').expect("a route has a method and a path");
        let filter = method.parse::<Method>().ok().and_then(|method| MethodFilter::try_from(method).ok());
        self.router =
            std::mem::take(&mut self.router).route(path, on(filter.expect("the method is known"), handler));

        let path = format!("/api{}", path.replace('*', ""));
        let in_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameters = in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string", "minLength": 1}}));
        let mut operation = json!({
            "operationId": id,
            "summary": summary,
            "tags": [id.split('.').next()],
            "parameters": parameters.collect::<Value>(),
        });
        H::describe(&mut operation, &mut self.schemas);
        operation["responses"]["default"] = self.schemas.json_response::<Refusal>("A refusal");
        self.paths.entry(path).or_insert(json!({}))[method.to_lowercase()] = operation;
    }

    pub(super) fn document(mut self) -> Value {
        let mut schemas = self.schemas.requests.take_definitions(true);
        schemas.extend(self.schemas.responses.take_definitions(true));
        schemas.sort_keys();
        json!({
            "openapi": "3.1.0",
            "info": {"title": "Knowhow", "version": env!("CARGO_PKG_VERSION")},
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}, "schemas": schemas},
        })
    }
}

impl Schemas {
    pub(super) fn request<T: JsonSchema>(&mut self) -> Value {
        self.requests.subschema_for::<T>().into()
    }

    pub(super) fn response<T: JsonSchema>(&mut self) -> Value {
        self.responses.subschema_for::<T>().into()
    }

    pub(super) fn json_response<T: JsonSchema>(&mut self, description: &str) -> Value {
        json!({"description": description, "content": {"application/json": {"schema": self.response::<T>()}}})
    }

    /// A parameter for each field of `T`.
    pub(super) fn query<T: JsonSchema>(&mut self) -> Vec<Value> {
        let object = T::json_schema(&mut self.requests);
        let fields = object.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        let parameter = |(name, mut schema): (String, Value)| {
            // A query has no null: an optional parameter is left out.
            if let Some(kind) = schema.pointer("/type/0").cloned() {
                schema["type"] = kind;
            }
            schema.as_object_mut().into_iter().for_each(|schema| schema.retain(|_, value| !value.is_null()));
            json!({"name": name, "in": "query", "schema": schema})
        };
        fields.into_iter().map(parameter).collect()
    }
}

pub(super) fn add_parameters(operation: &mut Value, more: impl IntoIterator<Item = Value>) {
    if let Some(parameters) = operation["parameters"].as_array_mut() {
        parameters.extend(more);
    }
}
