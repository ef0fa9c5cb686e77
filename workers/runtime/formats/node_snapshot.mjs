// Loads a JavaScript plugin's own modules from a snapshot of their source, not from the disk.

import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { createRequire, registerHooks } from "node:module";
import { basename, dirname, extname, isAbsolute, join, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";

const MAX_FILES = 1000;
const MAX_BYTES = 4 << 20;
const FORMATS = { ".mjs": "module", ".cjs": "commonjs", ".json": "json", ".js": null, "": null };
const REQUIRE_SUFFIXES = ["", ".js", ".json", "/index.js", "/index.json"];
const COMMONJS_PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];
const RELATIVE_OR_ABSOLUTE = /^(\.\.?(\/|$)|\/|file:)/;
const SCRIPT_NAME = /^[^.].*\.[cm]?js$/;
const LITERAL_IMPORT = /\b(?:require|import|from)\s*\(?\s*["'`]([.#/][^"'`\n]*)["'`]/g;
const COMPUTED_IMPORT = /\b(?:require|import)\((?!\s*["'`][^"'`$]*["'`]\s*[,)])/;

// Source files by path. A module that is not among them is loaded from the disk.
export class Snapshot {
  #sources;
  #previous;
  #isCapturing;
  #loadedPaths = new Set();
  #byteCount = 0;

  // With `capture`, the files are read anew, and `files` is only the previous version.
  constructor(files, capture) {
    this.#previous = files;
    this.#sources = new Map(capture ? [] : Object.entries(files));
    this.#isCapturing = capture;
  }

  // The first file is the plugin's own, by its real path: a symbolic link may have changed since.
  importPlugin(path) {
    registerHooks({ resolve: this.#resolve.bind(this), load: this.#load.bind(this) });
    this.#isCapturing &&= this.#capture(attempt(() => realpathSync(path)) ?? path);
    const [capturedPath] = this.#sources.keys();
    return import(pathToFileURL(capturedPath ?? path));
  }

  // Adds the modules that may be imported later. Throws if an edit has broken one of them.
  finishCapture() {
    // The iterator also visits the files that are added during the loop.
    for (const [importer, source] of this.#sources) {
      for (const path of findImports(importer, source)) {
        if (this.#sources.has(path) || !this.#capture(path)) continue;
        const isEdited = path in this.#previous && this.#previous[path] !== this.#sources.get(path);
        if (isEdited) checkSyntax(path, this.#sources.get(path));
      }
    }
    this.#isCapturing = false;
    return Object.fromEntries(this.#sources);
  }

  // Returns whether the file was added.
  #capture(path) {
    if (!this.#isCapturing || !isOwnModule(path)) return false;
    const source = attempt(() => readFileSync(path));
    if (!source) return false;
    this.#byteCount += source.length;
    this.#isCapturing = this.#sources.size < MAX_FILES && this.#byteCount <= MAX_BYTES;
    if (this.#isCapturing) this.#sources.set(path, source.toString());
    else {
      console.error(
        `the snapshot is limited to ${MAX_FILES} files and ${MAX_BYTES >> 20} MiB, ` +
          `so ${path} and later imports are read from the disk`,
      );
    }
    return this.#isCapturing;
  }

  #resolve(specifier, context, nextResolve) {
    if (!RELATIVE_OR_ABSOLUTE.test(specifier)) return nextResolve(specifier, context);
    const isRequire = [...context.conditions].includes("require");
    if (isRequire) return this.#resolveRequire(specifier, context, nextResolve);
    // If `nextResolve` has been called, Node looks for an imported CommonJS file on the disk again.
    const url = URL.parse(specifier, context.parentURL);
    const isInSnapshot = this.#sources.has(attempt(() => fileURLToPath(url)));
    return isInSnapshot ? { url: url.href, shortCircuit: true } : nextResolve(specifier, context);
  }

  // Node chooses among the suffixes, unless the file has been deleted.
  #resolveRequire(specifier, context, nextResolve) {
    try {
      return nextResolve(specifier, context);
    } catch (error) {
      const stem = attempt(() => resolve(dirname(fileURLToPath(context.parentURL)), specifier));
      const path = REQUIRE_SUFFIXES.map((suffix) => stem + suffix).find((it) => this.#sources.has(it));
      if (!path) throw error;
      return { url: pathToFileURL(path).href, shortCircuit: true };
    }
  }

  #load(url, context, nextLoad) {
    const path = url.startsWith("file:") && fileURLToPath(url);
    if (!path || !(this.#sources.has(path) || this.#capture(path))) return nextLoad(url, context);
    const source = this.#readSource(path);
    const format = context.format ?? FORMATS[extname(path)] ?? detectFormat(source);
    return { format, source, shortCircuit: true };
  }

  // JSON may be data that the plugin itself writes, and a second load is a deliberate reload.
  #readSource(path) {
    const isJson = extname(path) === ".json";
    const isReload = this.#loadedPaths.has(path);
    this.#loadedPaths.add(path);
    const current = isJson || isReload ? attempt(() => readFileSync(path, "utf8")) : undefined;
    const isUsable = current !== undefined && (isReload || isValidJson(current));
    return isUsable ? current : this.#sources.get(path);
  }
}

function isOwnModule(path) {
  const isInstalled = path.split(sep).includes("node_modules");
  return !isInstalled && !basename(path).startsWith(".") && extname(path) in FORMATS;
}

// As Node does for a file whose package.json has no `type`.
function detectFormat(source) {
  return attempt(() => compileFunction(source, COMMONJS_PARAMETERS)) ? "commonjs" : "module";
}

// A false match of these regular expressions only adds a file.
function* findImports(importer, source) {
  const require = createRequire(importer);
  for (const [, specifier] of source.matchAll(LITERAL_IMPORT)) {
    const path = attempt(() => require.resolve(specifier));
    if (path && isAbsolute(path)) yield path;
  }
  if (COMPUTED_IMPORT.test(source)) yield* listScripts(dirname(importer), source);
}

// The scripts in `directory`, and in each subdirectory that `source` names.
function* listScripts(directory, source) {
  for (const entry of attempt(() => readdirSync(directory, { withFileTypes: true })) ?? []) {
    const path = join(directory, entry.name);
    if (entry.isFile() && SCRIPT_NAME.test(entry.name)) yield path;
    if (!entry.isDirectory() || entry.name.startsWith(".") || entry.name === "node_modules") continue;
    const quotedName = new RegExp(`["'\`/]${RegExp.escape(entry.name)}["'\`/]`);
    if (quotedName.test(source)) yield* listScripts(path, source);
  }
}

// Only `node --check` can parse an ES module without running it.
function checkSyntax(path, source) {
  const isValid =
    extname(path) === ".json"
      ? isValidJson(source)
      : detectFormat(source) === "commonjs" ||
        spawnSync(process.execPath, ["--check", "--input-type=module"], { input: source }).status === 0;
  if (!isValid) throw new SyntaxError(`${basename(path)} can't be parsed`);
}

function isValidJson(source) {
  return attempt(() => JSON.parse(source.trim())) !== undefined;
}

// Returns undefined if `operation` throws.
function attempt(operation) {
  try {
    return operation();
  } catch {
    return undefined;
  }
}
