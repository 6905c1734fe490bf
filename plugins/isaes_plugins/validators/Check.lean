/- Decides whether Proof.olean proves the proposition in Statement.olean. Neither is imported, so none of their code,
notation or options has any effect here: their declarations are read as data and sent through the kernel afresh. -/
import Lean.Data.Json
import Lean.PrettyPrinter
import Lean.Replay
open Lean

def standardAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

def refuse (reason : String) : IO α := throw (IO.userError reason)

def declarations (file : System.FilePath) : IO (Std.HashMap Name ConstantInfo) := do
  let (data, _) ← readModuleData file
  return data.constants.foldl (fun found each => found.insert each.name each) {}

def axiomsOf (env : Kernel.Environment) (root : Name) : Array Name := Id.run do
  let mut seen : NameHashSet := {}
  let mut waiting := #[root]
  let mut found := #[]
  while !waiting.isEmpty do
    let name := waiting.back!
    waiting := waiting.pop
    unless seen.contains name do
      seen := seen.insert name
      if let some info := env.find? name then
        if info matches .axiomInfo _ then found := found.push name
        waiting := waiting ++ info.getUsedConstantsAsSet.toArray
  return found

/-- One term over the library's own names, so that it means what it appears to mean. -/
def readStatement (library : Environment) : IO Expr := do
  if let .error message := Parser.runParserCategory library `term (← IO.FS.readFile "statement.txt") then
    refuse s!"the statement is not a single term ({message})."
  let some (.defnInfo stated) := (← declarations "Statement.olean")[`statement]? | refuse "there is no statement."
  for name in stated.value.getUsedConstants do
    if name == ``sorryAx || !library.contains name then
      refuse s!"the statement uses {name}; it may use only the library, with no `match` and no `sorry`."
  return stated.value

def judge (library : Environment) : IO Json := do
  let statement ← readStatement library
  let offered ← declarations "Proof.olean"
  for (name, info) in offered do
    if info matches .axiomInfo _ then refuse s!"it adds the axiom {name}."
    if info.getUsedConstantsAsSet.contains ``sorryAx then refuse s!"{name} uses `sorry`."
  let replayed := (← library.replay offered).toKernelEnv
  let wanted := Declaration.thmDecl { name := `checkedClaim, levelParams := [], type := statement, value := mkConst `claim }
  let .ok checked := replayed.addDecl {} wanted | refuse "its theorem `claim` is not the statement."
  let axioms := axiomsOf checked `checkedClaim
  for name in axioms do
    unless standardAxioms.contains name do refuse s!"it rests on the axiom {name}."
  let options := [`pp.numericTypes, `pp.funBinderTypes, `pp.coercions.types, `pp.deepTerms, `pp.proofs].foldl
    (fun options name => options.setBool name true) ({} : Options)
  let (printed, _) ← (Meta.ppExpr statement).run'.toIO { fileName := "", fileMap := default, options } { env := library }
  return Json.mkObj [("statement", printed.pretty 80), ("axioms", toJson (axioms.map toString)), ("version", versionStringCore)]

unsafe def main : IO Unit := do
  initSearchPath (← getBuildDir)
  enableInitializersExecution
  let library ← importModules #[{ module := `Init }] {} (loadExts := true)
  let decision ← try judge library catch error => pure (Json.mkObj [("refusal", toString error)])
  IO.FS.writeFile "decision.json" decision.compress
