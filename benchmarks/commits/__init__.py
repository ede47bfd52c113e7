"""Does `coevolve diff` find what real commits change?

`--repos` holds git clones as OWNER+NAME/repo. For each row, the working tree is the parent commit with the commit's own
source files laid over it, so the commit's tests are never seen. All code runs in the sandbox, and there is no model.

- `coevolve`: the command, with its defaults. A row is found if an exported test passes on the parent and fails on the
  commit, under a plain pytest that knows nothing of coevolve. Findings that are listed apart do not count.
- `blind`: the same recorded calls, observations and rules for a finding. It draws evenly among the calls that enter a
  changed function, and changes their arguments with no coverage, no constants, and no new options or calls.
- `crosshair`: `crosshair diffbehavior` on each changed function, which share the time. A row is found if one of its
  inputs differs when replayed, even on a private helper or with a wrong type.
- `renamed`: the parent against itself with the locals of the row's functions renamed. Any finding is false.
"""
