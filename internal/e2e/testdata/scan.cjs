// node scan.cjs <lines of block characters>: prints what that QR code holds, seen as light on dark.
const rows = process.argv[2].split("\n").flatMap((line) => ["█▀", "█▄"].map((lit) => [...line].map((c) => lit.includes(c))));
const [scale, width] = [4, rows[0].length * 4];
const pixels = new Uint8ClampedArray(width * rows.length * scale * 4).map((_, i) =>
  rows[Math.floor(i / 4 / width / scale)][Math.floor((Math.floor(i / 4) % width) / scale)] ? 255 : 0);
console.log(require("jsqr")(pixels, width, rows.length * scale, { inversionAttempts: "dontInvert" })?.data);
