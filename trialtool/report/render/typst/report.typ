// A board's report. pdf.py passes everything that it says as JSON.
#import "style.typ": *
#import "tables.typ": data-table
#import "figures.typ": chart, dots, flow, forest

#let report = json(bytes(sys.inputs.report))
#let (margin, foot) = (54pt, 56pt)
#let room = report.paper.width * 1pt - 2 * margin
#let drawers = (table: data-table, chart: chart, forest: forest, dots: dots, flow: flow)

#set document(title: report.title, author: "trialtool", keywords: report.stamp)
#set text(font: "Libertinus Serif", size: 10.5pt, lang: "en", region: "gb", ligatures: false, hyphenate: false, overhang: false)
#set par(leading: 0.5em, spacing: 0.8em)
#set page(
  width: report.paper.width * 1pt,
  height: report.paper.height * 1pt,
  margin: (x: margin, top: 62pt, bottom: foot),
  numbering: "i",
  header: text(small, fill: muted, grid(
    columns: (1fr, auto),
    column-gutter: 20pt,
    align: bottom,
    plain(report.short_trial), strong(report.marking),
  )),
  footer: context text(small, fill: muted)[#report.dated #h(1fr) Page #counter(page).display()],
)
#show heading: it => block(
  above: 20pt,
  below: 9pt,
  width: 100%,
  sticky: true,
  inset: (bottom: 5pt),
  stroke: (bottom: 0.8pt + ink),
  text(15pt, fill: ink, {
    if it.numbering != none { counter(heading).display(it.numbering) + h(0.5em) }
    it.body
  }),
)

#let aside(title, words, fill, edge) = block(width: 100%, fill: fill, stroke: (left: 2.5pt + edge), inset: 6pt, spacing: 7pt, {
  strong(title + " ")
  words.split("\n").map(plain).join(parbreak())
})

#let section(data) = {
  heading(plain(data.title))
  if data.alerts.len() > 0 {
    block(width: 100%, fill: rgb("#8C1D18"), inset: 8pt, below: 9pt, {
      set text(12pt, white, weight: "bold")
      data.alerts.map(plain).join(parbreak())
    })
  }
  // A lead stays with rows. To hold it to a tall figure could leave half a page empty.
  let opens-with-rows = data.blocks.len() > 0 and "rows" in data.blocks.first()
  for line in data.lead { block(spacing: 0.8em, sticky: data.lead.len() == 1 and opens-with-rows, plain(line)) }
  let warnings = for warning in data.warnings { aside("Caution.", warning, rgb("#FFF3DC"), rgb("#7A3E00")) }
  let blocks = data.blocks.map(each => drawers.at(each.kind)(each, room))
  // Nothing may push the Summary's answers off its first page. They shrink to keep their cautions there too.
  if data.answers_first and blocks.len() > 0 {
    blocks = blocks.slice(1)
    block(spacing: 0pt, [#metadata(none) <answers>])
    context {
      let top = query(selector(<answers>).before(here())).last().location().position().y
      let left = report.paper.height * 1pt - foot - top - measure([#warnings], width: room).height - 28pt
      data-table(data.blocks.first(), room, height: left)
    }
  }
  warnings
  for (title, words) in data.own_words { aside(title + ".", words, rgb("#F3F6FA"), ink) }
  blocks.join()
  for words in data.notes { note(words) }
}

#v(50pt)
#text(24pt, fill: ink, weight: "bold", plain(report.trial))

#text(15pt, report.name)

#block(above: 16pt, below: 16pt, inset: 8pt, width: 100%, stroke: 1pt + ink, strong(report.readers))
#grid(columns: (auto, 1fr), column-gutter: 16pt, row-gutter: 8pt, ..for (name, value) in report.facts {
  (strong(name), plain(value))
})
#note(report.cover_note)
#v(14pt)
#outline(title: "Contents", depth: 1)

#set page(numbering: "1")
#counter(page).update(1)
#set heading(numbering: "1")
#for each in report.body { section(each) }

#counter(heading).update(0)
#set heading(numbering: number => "Appendix " + numbering("A.", number))
#for each in report.appendices { section(each) }
