exports.getToolDefinitions = () => [{ name: "js_listing" }];
exports.executeFunction = () => "";
