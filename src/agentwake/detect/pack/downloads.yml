title: Downloaded code was run
name: download_executed
level: medium
tags: [owasp.asi04, owasp.asi05, atlas.aml.t0050, atlas.aml.t0011]
advice: Check that the source is one you trust, and read what the script did.
logsource: {product: agentwake}
detection:
  run:
    kind: call
    text|re: '^(curl|wget) .*\| *(ba)?sh'
  condition: run
