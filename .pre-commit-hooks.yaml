- id: seamgate-scan
  name: seamgate scan
  description: Fails if a side effect goes around the gate. Needs `seamgate` on the PATH.
  entry: seamgate scan
  language: system
  # Whether a helper is gated depends on its callers in other files.
  pass_filenames: false
  files: '\.(pyw?|[cm]?[jt]s|[jt]sx)$|(^|/)seamgate[^/]*\.(yaml|jsonl)$'
