exports.getToolDefinitions = () => [{ name: "js_echo" }];
exports.executeFunction = (_, { text }) => text;
