import react from "@vitejs/plugin-react";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [react()],
  build: {
    // The first versions with `JSON.rawJSON`, which keeps the digits of large integers.
    target: ["chrome123", "firefox135", "safari18.4"],
    // The content security policy allows no inlined font.
    assetsInlineLimit: 0,
    // The licences of what is bundled must travel with it.
    license: { fileName: "licenses.txt" },
    reportCompressedSize: false,
  },
  server: {
    // The Host header passes through, since the server refuses a request whose Origin differs from it.
    proxy: { "^/(api|v1)/": { target: process.env.WAKELINE_URL ?? "http://127.0.0.1:4318", changeOrigin: false } },
  },
  test: {
    include: ["src/**/*.test.{ts,tsx}"],
    // Node 20 has `JSON.rawJSON` behind a flag.
    execArgv: "rawJSON" in JSON ? [] : ["--harmony-json-parse-with-source"],
  },
});
