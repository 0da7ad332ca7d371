// node decrypt.cjs <private key> <auth secret> <body>, all in base64url: prints a Web Push message.
const [key, authSecret, body] = process.argv.slice(2);
const privateKey = require("crypto").createECDH("prime256v1");
privateKey.setPrivateKey(Buffer.from(key, "base64url"));
process.stdout.write(require("http_ece").decrypt(Buffer.from(body, "base64url"), { version: "aes128gcm", privateKey, authSecret }));
