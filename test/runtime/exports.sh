#!/usr/bin/env bash
# Fails if a shared library exports a function of cupola's that reaches the CUDA runtime, directly
# or through other functions. Another library's calls could bind to it, and use the wrong runtime.
set -euo pipefail

# The mangled names to check.
checked='^_ZZ?NK?6cupola'

exported() { nm -D --defined-only -j "$1" | grep -E "$checked" | c++filt; }

# Names are demangled because a constructor has several symbols for one body.
objdump -d --no-show-raw-insn "$1" | grep -E '>:?$' | c++filt | awk '
  function name(line) {
    sub(/^[^<]*</, "", line)
    sub(/(@plt|@@Base)?(\+0x[0-9a-f]+)?>:?$/, "", line)
    return line
  }
  function taint(callee,    list, count, i) {
    if (callee in tainted) return
    tainted[callee]
    count = split(callers[callee], list, "\n")
    for (i = 2; i <= count; ++i) taint(list[i])
  }
  FILENAME != "-" { exports[$0]; next }
  /:$/ { current = name($0); next }
  !/\+0x[0-9a-f]+>$/ { callers[name($0)] = callers[name($0)] "\n" current }
  END {
    for (callee in callers) if (callee ~ /^(__)?cuda[A-Z]/) roots[callee]
    for (callee in roots) taint(callee)
    if (!("library_fails" in tainted)) { print "the control was not traced to the runtime"; exit 1 }
    for (symbol in exports) if (symbol in tainted) { print "exported: " symbol; failed = 1 }
    exit failed
  }' <(exported "$1") -
