// Lays out what pdf.py sends. Every word arrives as a string, which typst never reads as markup.
#let paper = json(bytes(sys.inputs.paper))
#let (ink, grey, blue, rule) = (rgb("#1b1f24"), rgb("#59626d"), rgb("#005a8e"), rgb("#c9ced6"))
#let tones = (pass: rgb("#00694d"), warn: rgb("#8f5400"), fail: rgb("#b3261e"))
#let fallback = ("DejaVu Sans", "Noto Sans CJK JP", "New Computer Modern Math")
#let hang = 55pt

#set document(title: paper.title, author: "ISAES", date: none)
#set text(font: ("Libertinus Serif", ..fallback), size: 10.5pt, fill: ink, lang: "en", hyphenate: false)
#set par(leading: 0.58em, spacing: 0.9em)
// readback.py leaves out the lowest 48 pt of a page, where the footer must stay.
#set page(paper: "a4", margin: (x: 70pt, top: 62pt, bottom: 66pt), footer-descent: 28pt, footer: context {
  set text(size: 8pt, fill: grey)
  grid(columns: (1fr, 40pt), align: (left, right), block(height: 10pt, clip: true, outset: (top: 2pt), paper.byline), counter(page).display("1 / 1", both: true))
})
#set heading(numbering: "1")
#show heading: set text(size: 12.5pt)
#show heading: set block(above: 1.6em, below: 0.8em)
#show title: set text(size: 20pt, weight: "semibold")
#show figure.caption: it => align(left, text(size: 9pt, it.body))
// A hash or a path may break anywhere, and gains no character by it.
#show regex("[!-~À-ӿ]{32,}"): it => it.text.clusters().chunks(8).map(piece => box(piece.join())).join()
#show regex("[\\d.]+ ± [\\d.]+"): box

#let mono(words) = text(font: ("DejaVu Sans Mono", ..fallback), size: 0.78em, words)
#let runs(items) = for (words, style, target, url) in items {
  let body = if style == "plain" { words } else if style == "code" { mono(words) } else if style == "quiet" {
    text(size: 0.9em, fill: if target == none { grey } else { blue }, words)
  } else if style == "strong" { text(weight: "semibold", words) } else {
    text(weight: "semibold", fill: tones.at(style), words)
  }
  if target != none { link(label(target), text(fill: blue, body)) } else if url != none {
    link(url, text(fill: blue, body))
  } else { body }
}

#let ruled(item) = {
  set text(size: 9pt)
  if item.title != "" { block(above: 1.2em, sticky: true, text(weight: "semibold", item.title)) }
  block(above: 1em, below: 0.8em, inset: (y: 1.5pt), stroke: (y: 0.7pt + ink), table(
    columns: item.widths.map(width => width * 1fr),
    align: (column, _) => if column in item.numeric { right } else { left },
    stroke: (_, row) => if row == 0 { (bottom: 0.4pt + ink) },
    inset: (x: 4pt, y: 3.6pt),
    table.header(..item.head.map(name => text(weight: "semibold", name))),
    ..item.cells.map(runs),
  ))
}

#let lay(item, next) = {
  let kind = item.kind
  if kind == "table" { return ruled(item) }
  let body = runs(item.runs)
  if kind == "picture" {
    return block(above: 1.3em, below: 1.4em, width: 100%, figure(
      image(bytes(item.svg), format: "svg", width: 82%, alt: item.title), caption: body, numbering: none, gap: 4pt,
    ))
  }
  if item.anchor != none [#metadata(none)#label(item.anchor)]
  let leads = next != none and next.kind in ("detail", "table") and item.runs.map(run => run.at(0).len()).sum(default: 0) < 400
  if item.label.len() == 2 {
    // A claim's name and assessment head it.
    block(above: 1.2em, below: 0.55em, sticky: true, grid(columns: (hang, 1fr), ..item.label.map(run => runs((run,)))))
    block(above: 0.55em, inset: (left: hang), sticky: leads, body)
  } else if item.label != () {
    block(above: 0.85em, sticky: leads, grid(columns: (hang, 1fr), text(size: 9pt, top-edge: 6.8pt, runs(item.label)), body))
  } else if kind == "detail" {
    block(above: 0.55em, inset: (left: hang), text(size: 9.3pt, body))
  } else if kind == "quote" {
    pad(left: hang, block(inset: (left: 8pt, y: 2pt), stroke: (left: 1pt + rule), text(size: 9.3pt, body)))
  } else if kind == "code" {
    pad(left: hang, block(width: 100%, inset: 6pt, fill: luma(246), mono(item.runs.at(0).at(0))))
  } else if kind == "item" {
    block(above: 0.7em, list(body))
  } else if kind == "note" {
    block(above: 0.7em, sticky: leads, text(size: 9pt, fill: grey, body))
  } else if kind == "lead" {
    block(above: 1.1em, text(size: 11.5pt, body))
  } else { par(justify: true, body) }
}
#let flow(items) = for (index, item) in items.enumerate() { lay(item, items.at(index + 1, default: none)) }

#title(paper.title)
#block(above: 0.9em, text(size: 9.5pt, fill: grey, paper.byline))
#block(above: 1.4em, text(size: 11.5pt, style: "italic", paper.question))
#block(above: 1.1em, width: 100%, inset: 11pt, fill: luma(247), stroke: (left: 2.5pt + tones.at(paper.tone, default: grey)), flow(paper.opening))
#for section in paper.sections {
  heading(section.title)
  flow(section.blocks)
}
