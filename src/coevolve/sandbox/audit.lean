/-
Checks a compiled snippet without running any of its code. Every declaration goes through the kernel again, and one line
of JSON names the theorems and each axiom that the snippet declares or rests on.
-/
import Lean.Replay
import Lean.Util.FoldConsts
import Lean.Data.Json.Printer
import Lean.Data.Json.FromToJson.Basic
open Lean

def axiomsUnder (env : Environment) (roots : Array Name) : Array Name := Id.run do
  let mut seen : NameSet := {}
  let mut waiting := roots
  let mut found := #[]
  while let some name := waiting.back? do
    waiting := waiting.pop
    unless seen.contains name do
      seen := seen.insert name
      if let some info := env.toKernelEnv.find? name then
        if info matches .axiomInfo _ then found := found.push name
        waiting := waiting ++ info.getUsedConstantsAsSet.toArray
  return found

def main : IO Unit := do
  initSearchPath (← getBuildDir)
  let (snippet, _) ← readModuleData "Snippet.olean"
  let declared := snippet.constants.filter fun info => !info.isUnsafe && !info.isPartial
  let imported ← importModules snippet.imports {}
  let env ← imported.replay (Std.HashMap.ofList (declared.toList.map fun info => (info.name, info)))
  let theorems := declared.filter (· matches .thmInfo _) |>.map (privateToUserName ·.name)
  let axioms := axiomsUnder env (declared.map (·.name))
  IO.println (Json.mkObj [("theorems", toJson theorems), ("axioms", toJson axioms)]).compress
