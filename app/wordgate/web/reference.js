// The API reference, drawn from /openapi.json.

import { getJson } from "./client.js";
import { commandBlock, formCommand, jsonCommand } from "./curl.js";
import { button, byId, element } from "./dom.js";
import { notice, showNotices } from "./notices.js";
import { isFile, Schemas } from "./schemas.js";

const METHODS = ["get", "post", "put", "patch", "delete"];

async function load() {
  try {
    const description = await getJson("openapi.json");
    const schemas = new Schemas(description);
    const operations = Object.entries(description.paths).flatMap(([path, item]) =>
      METHODS.filter((method) => item[method]).map((method) => {
        const parameters = [...(item.parameters ?? []), ...(item[method].parameters ?? [])];
        return drawOperation({ ...item[method], method: method.toUpperCase(), path, parameters }, schemas);
      }),
    );
    byId("operations").replaceChildren(...operations);
    showNotices(byId("reference-notices"));
  } catch (error) {
    showNotices(byId("reference-notices"), notice("error", error.message, button("Try again", load)));
  }
}

function drawOperation(operation, schemas) {
  const { method, path, summary, description, parameters, requestBody, responses = {} } = operation;
  const heading = element(
    "summary",
    {},
    element("span", { class: `badge ${method.toLowerCase()}` }, method),
    element("code", {}, path),
    element("span", { class: "muted" }, summary),
  );
  const parameter = ({ name, schema, required, description: about, in: place }) =>
    schemas.field(name, { ...schema, description: [`in the ${place}`, about].filter(Boolean).join("; ") }, required);
  const fields = parameters.map((each) => parameter(schemas.resolve(each)));
  const body = element(
    "div",
    {},
    description && element("p", {}, description),
    commandBlock(exampleCommand(operation, schemas)),
    ...(fields.length ? [element("h3", {}, "Parameters"), element("dl", { class: "field-list" }, ...fields)] : []),
    ...(requestBody ? drawContent("Request", schemas.resolve(requestBody), schemas) : []),
    ...Object.entries(responses).flatMap(([status, response]) =>
      drawContent(status === "default" ? "Errors" : `Response ${status}`, schemas.resolve(response), schemas),
    ),
  );
  return element("details", { class: "card operation" }, heading, body);
}

function drawContent(title, { description, content = {} }, schemas) {
  const about = [description, ...Object.keys(content)].filter(Boolean).join(" · ");
  // A body that may come as JSON or as a form has the same fields either way.
  const distinct = new Map(Object.values(content).map(({ schema }) => [JSON.stringify(schema), schema]));
  return [
    element("h3", {}, title, " ", element("span", { class: "muted" }, about)),
    ...[...distinct.values()].flatMap((schema) => schemas.fieldLists(schema)),
  ];
}

function exampleCommand({ method, path, requestBody }, schemas) {
  const address = `.${path.replace(/\{(\w+)\}/g, (_, name) => name.toUpperCase())}`;
  const content = schemas.resolve(requestBody).content ?? {};
  const form = content["multipart/form-data"];
  if (!form || content["application/json"]) {
    const body = requestBody && (content["application/json"]?.example ?? {});
    return jsonCommand(address, body, method === (body ? "POST" : "GET") ? null : method);
  }
  const { properties = {}, required = [] } = schemas.resolve(form.schema);
  const example = { ...Object.fromEntries(required.map((name) => [name, name.toUpperCase()])), ...form.example };
  const part = (files) => Object.entries(example).filter(([name]) => isFile(properties[name] ?? {}) === files);
  return formCommand(address, Object.fromEntries(part(true)), Object.fromEntries(part(false)));
}

load();
