throw new Error("index.js is no plugin");
