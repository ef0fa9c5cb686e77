throw new Error("server.js is no plugin");
