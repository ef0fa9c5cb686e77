throw new Error("only one level is scanned");
