// JSON in which bytes are {"$bin": base64}, as in the vectors and the scenarios.

export function fromJson(text) {
  return JSON.parse(text, (_, value) =>
    typeof value?.$bin === "string" ? Buffer.from(value.$bin, "base64") : value,
  );
}

export function toJson(whole) {
  return JSON.stringify(whole, function (key, value) {
    return Buffer.isBuffer(this[key]) ? { $bin: this[key].toString("base64") } : value;
  });
}
