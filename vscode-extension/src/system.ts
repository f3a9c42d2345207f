// What differs between operating systems. No other module asks which one this is.

const isWindows = process.platform === "win32";

export const PYTHON = isWindows ? "python" : "python3";
/** Where a virtual environment keeps its programs. */
export const SCRIPTS = isWindows ? "Scripts" : "bin";

/** The file that holds the program of this name or path. */
export function programFile(name: string): string {
  return isWindows && !/\.exe$/i.test(name) ? `${name}.exe` : name;
}
