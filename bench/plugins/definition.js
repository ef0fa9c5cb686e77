module.exports = { name: "js_definition", parameters: {}, execute: () => ({ success: true }) };
