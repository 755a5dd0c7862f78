"""The OpenAPI document of the model in service, with that model's own columns."""

from typing import Any

from labelwise import __version__
from labelwise.server.rows import RowForm
from labelwise.server.service import Service
from labelwise.server.settings import MOST_QUANTILES, MOST_TOP, RequestLimits
from labelwise.tables.columns import Column

Schema = dict[str, Any]
_NUMBER: Schema = {"type": ["number", "null"]}
_STRING: Schema = {"type": "string"}
_INTEGER: Schema = {"type": "integer"}
_BOOLEAN: Schema = {"type": "boolean"}
_TOP: Schema = {"type": ["integer", "null"], "minimum": 1, "maximum": MOST_TOP}
_REFUSALS = {
    "400": "The body is not JSON.",
    "408": "The body did not arrive in time.",
    "413": "The body or the batch is over the limit.",
    "422": "A row or an option cannot be used.",
}


def document(service: Service, *, needs_token: bool) -> Schema:
    settings = service.settings
    options = {
        "top": _TOP | {"description": "Give each row's likeliest labels, so many, in place of the model's choice."},
        "scores": _BOOLEAN | {"description": "Add every label's probability. It does not go with top."},
        "watch": _BOOLEAN | {"description": "With false, the rows are left out of the test for drift."},
        "quantiles": _list({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, maxItems=MOST_QUANTILES),
    }
    predict = _body(settings.predict_limits, {name: options[name] for name in service.options})
    explain = _body(settings.explain_limits, {"top": _TOP | {"description": "The most reasons that an answer gets."}})
    paths = {
        "/predict": {"post": _operation("Answer some rows.", _predictions(service), predict)},
        "/explain": {"post": _operation("Say why each row gets its answer.", _explanations(), explain)},
        "/drift": {"get": _operation("Whether the latest rows have drifted.", _object(has_reference=_BOOLEAN))},
        "/health": {"get": _operation("The model's checksum and certificate.", _object(status=_STRING))},
        "/metrics": {"get": _operation("Figures for Prometheus.", _STRING, media_type="text/plain")},
    }
    refusal = _object(detail=_STRING, row={"type": ["integer", "null"]}, column={"type": ["string", "null"]})
    components: Schema = {"schemas": {"Row": _row(service.form), "Refusal": refusal}}
    if needs_token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path in paths.keys() - {"/health"}:
            for operation in paths[path].values():
                operation["security"] = [{"token": []}]
                operation["responses"]["401"] = _refusal("The bearer token is missing or wrong.")
    info = {"title": "labelwise", "version": __version__, "description": f"The model {service.checksum}."}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": components}


def _operation(
    summary: str, answer: Schema, body: Schema | None = None, media_type: str = "application/json"
) -> Schema:
    responses = {"200": {"description": summary, "content": {media_type: {"schema": answer}}}}
    if body is None:
        return {"summary": summary, "responses": responses}
    return {
        "summary": summary,
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": responses | {status: _refusal(meaning) for status, meaning in _REFUSALS.items()},
    }


def _refusal(meaning: str) -> Schema:
    schema = {"$ref": "#/components/schemas/Refusal"}
    return {"description": meaning, "content": {"application/json": {"schema": schema}}}


def _body(limits: RequestLimits, options: Schema) -> Schema:
    rows = _list({"$ref": "#/components/schemas/Row"}, minItems=1, maxItems=limits.rows)
    return {
        "type": "object",
        "description": f"At most {limits.bytes:,} bytes.",
        "properties": {"rows": rows, **options},
        "required": ["rows"],
        "additionalProperties": False,
    }


def _row(form: RowForm) -> Schema:
    if not form.is_named:
        return _list(_NUMBER, minItems=len(form.columns), maxItems=len(form.columns))
    echoed = {name: {"type": ["string", "number", "null"]} for name in (*form.ids, *form.times)}
    return {
        "type": "object",
        "description": "A cell that is not known is null. Other keys are ignored.",
        "properties": echoed | {column.name: _cell(column) for column in form.columns},
        "required": list(form.names),
        "examples": [form.example()],
    }


def _cell(column: Column) -> Schema:
    schemas: dict[str, Schema] = {
        "number": _NUMBER,
        "date": {"anyOf": [_STRING | {"format": "date"}, _STRING | {"format": "date-time"}, {"type": "null"}]},
        "list": {"type": ["array", "null"], "items": _STRING},
        "vector": {"type": ["array", "null"], "items": _NUMBER, "minItems": column.width, "maxItems": column.width},
    }
    return schemas.get(column.kind, {"type": ["string", "null"]}) | {"description": f"A {column.kind}."}


def _predictions(service: Service) -> Schema:
    model = service.model
    numbers = _list(_list(_NUMBER))
    names = _list(_list(_STRING))
    always = _object(
        rows=_INTEGER,
        ids=_by_name(_list(_STRING)),
        predictions=numbers if model._gives_values else names,
        empty=_list(_INTEGER),
        warnings=_list(_STRING),
    )
    sometimes = {"labels": _list(_STRING), "notes": _list(_STRING)}
    if model._gives_values:
        sometimes |= {"quantiles": _by_name(numbers), "time": _by_name(_list(_STRING))}
    else:
        sometimes |= {"probabilities": numbers, "scores": numbers, "descriptions": names}
    if model._interval_notes:
        sometimes |= {"lower": numbers, "upper": numbers}
    if model._marks_for_review:
        sometimes |= {"review": _list(_BOOLEAN), "candidates": names, "confidence": _list(_NUMBER)}
    return always | {"properties": always["properties"] | sometimes}


def _explanations() -> Schema:
    term = {"type": ["string", "null"]}
    reason = _object(column=_STRING, term=term, effect=_NUMBER, value=_NUMBER, spans=_list(_list(_INTEGER)))
    answer = _object(
        label=_STRING, probability=_NUMBER, value=_NUMBER, reasons=_list(reason), exact=_BOOLEAN, method=_STRING
    )
    return _object(
        rows=_INTEGER, ids=_by_name(_list(_STRING)), explanations=_list(_list(answer)), warnings=_list(_STRING)
    )


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(items: Schema, **bounds: int) -> Schema:
    return {"type": "array", "items": items, **bounds}


def _by_name(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}
