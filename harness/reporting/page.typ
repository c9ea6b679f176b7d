#let report = json(bytes(sys.inputs.report))
#let look = json(bytes(sys.inputs.look))
#let (ink, muted, rule, wash) = (look.ink, look.muted, look.rule, look.wash).map(rgb)

// With no date, equal evidence gives equal bytes.
#set document(title: report.title, keywords: look.maker, date: none)
#set text(font: look.fonts, size: 8.5pt, fill: ink, ligatures: false)
#set par(spacing: 0.9em)
#set page(paper: "a4", margin: 50pt, footer: context text(7pt, muted)[
  #report.title.clusters().slice(0, count: calc.min(50, report.title.clusters().len())).join(): #report.headline
  #h(1fr) Page #counter(page).display()
])
#show heading.where(level: 1): it => block(
  width: 100%, above: 20pt, below: 9pt, inset: (bottom: 5pt), stroke: (bottom: 1pt + ink), sticky: true, text(12pt, it),
)
#show heading.where(level: 2): set text(9.5pt)

// A hash or a long path may break anywhere.
#let breakable(body, longest: 28) = {
  show regex("[!-~]{" + str(longest) + ",}"): it => it.text.clusters().chunks(8).map(array.join).join(h(0pt))
  body
}

#let cell(it) = {
  let opening = it.pieces.map(array.first).sum(default: "")
  set text(dir: rtl) if opening.contains(regex("^\\P{L}*[\\p{Arabic}\\p{Hebrew}]"))
  set text(weight: "bold", fill: rgb(look.colours.at(it.status).first())) if it.status != none
  it.pieces.map(((piece, marked)) => if marked { highlight(fill: rgb(look.highlight), piece) } else { piece }).join()
}

#let bar(it) = box(width: 100%, height: 9pt, fill: wash, {
  place(rect(width: it.share * 100%, height: 100%, fill: rgb(look.bar)))
  if it.interval != none {
    let (low, high) = it.interval.map(end => end * 100%)
    set line(stroke: 0.8pt + ink)
    place(line(start: (low, 50%), end: (high, 50%)))
    for end in (low, high) { place(line(start: (end, 20%), end: (end, 80%))) }
  }
})

#let part(it) = if it.kind == "Table" {
  set text(if it.header.len() <= 6 { 7.5pt } else { 6pt })
  breakable(table(
    columns: it.widths.map(width => if width == none { auto } else { width * 1fr }),
    stroke: (x: none, top: none, bottom: 0.4pt + rule), fill: (_, row) => if row == 0 { wash },
    table.header(..it.header.map(title => text(muted, strong(title)))),
    ..it.cells.map(one => table.cell(breakable: one.pieces.map(array.first).sum(default: "").len() > 600
      or one.pieces.any(((piece, _)) => piece.matches("\n").len() > 15) or one.pieces.len() > 8, cell(one))),
  ))
} else if it.kind == "Chart" {
  let rows = it.bars.map(one => (breakable(one.label), bar(one), one.text)).flatten()
  let axis = text(6.5pt, muted)[0% #h(1fr) 50% #h(1fr) 100%]
  block(breakable: false, above: 14pt, text(9.5pt, strong(it.title)) + text(7.5pt, grid(
    columns: (1fr, 230pt, 100pt), column-gutter: 8pt, row-gutter: 4pt, align: horizon, ..rows, none, axis,
  )))
} else if it.kind == "Heading" {
  heading(level: 2, bookmarked: false, breakable(it.text, longest: 60))
} else if it.kind == "CommandLine" {
  let fonts = ("DejaVu Sans Mono", ..look.fonts)
  block(width: 100%, fill: wash, inset: 6pt, text(8pt, font: fonts, breakable(it.text, longest: 95)))
} else if it.kind == "Note" {
  block(sticky: true, text(7.5pt, muted, it.text))
} else {
  par(breakable(it.text, longest: 70))
}

#text(17pt, strong(report.title))

#let (strong-colour, ground) = look.colours.at(report.status).map(rgb)
#block(width: 100%, fill: ground, stroke: (left: 5pt + strong-colour), inset: 12pt, {
  par(text(18pt, strong-colour, strong(report.headline)))
  par(text(10pt, breakable(report.reason, longest: 70)))
})
#report.opening.map(part).join()
#breakable(longest: 70, grid(
  columns: (90pt, 1fr), gutter: 6pt, ..report.facts.map(((name, fact)) => (text(muted, strong(name)), fact)).flatten(),
))
#par(text(7.5pt, muted, report.terms))

#for (number, (title, parts)) in report.sections.enumerate(start: 1) {
  heading(str(number) + ". " + title)
  parts.map(part).join()
}

#if look.has_code_points {
  par(text(7pt, muted)[A character that is invisible, or that no font here can draw, is written as its Unicode code point.])
}
