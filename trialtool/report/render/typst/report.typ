// A board's report. pdf.py passes everything that it says as JSON.
#import "style.typ": *
#import "tables.typ": continued, data-table
#import "figures.typ": chart, dots, flow, forest

#let report = json(bytes(sys.inputs.report))
#let (margin, head, foot) = (54pt, 62pt, 56pt)
#let room = report.paper.width * 1pt - 2 * margin
#let half-page = (report.paper.height * 1pt - head - foot) / 2
#let heading-height = 45pt
#let half-page-rows = 30 // more are sure to fill half a page, and need no measuring
#let drawers = (table: data-table, chart: chart, forest: forest, dots: dots, flow: flow)

#set document(title: report.title, author: "trialtool", keywords: report.stamp)
#set text(font: "Libertinus Serif", size: 10.5pt, lang: "en", region: "gb", ligatures: false, hyphenate: false, overhang: false)
#set par(leading: 0.5em, spacing: 0.8em)
#set page(
  width: report.paper.width * 1pt,
  height: report.paper.height * 1pt,
  margin: (x: margin, top: head, bottom: foot),
  numbering: "i",
  header: text(small, fill: muted, {
    grid(columns: (1fr, auto), column-gutter: 20pt, align: bottom, plain(report.short_trial), strong(report.marking))
    place(bottom, dy: 14pt, continued(room))
  }),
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

#let banner(alerts) = block(width: 100%, fill: rgb("#8C1D18"), inset: 8pt, below: 9pt, sticky: true, {
  set text(12pt, white, weight: "bold")
  alerts.map(plain).join(parbreak())
})

#let height(body) = measure([#body], width: room).height

// Nothing may push the Summary's answers off its first page. They shrink to keep their cautions there too.
// What is `above` them is measured: to ask where they stand would have every later page laid out twice.
#let answers(above, table, cautions) = {
  let end = block(spacing: 0pt)
  end
  context data-table(table, room, height: 2 * half-page - height(above + end) - height(cautions) - 28pt)
  cautions
}

// A heading stays with its first words and its first display. Where all that does not fit, the page before ends
// early, so words that would make it taller than half a page follow the figure instead.
#let opening(alerts, paragraphs, first, is-figure, is-long) = context {
  let spare = if is-long { 0pt } else { half-page - heading-height - height(alerts + first) }
  let spare = calc.min(calc.max(spare, 30pt), 130pt) // from two lines to nine
  let held = range(paragraphs.len()).filter(last => height(paragraphs.slice(0, last + 1).join()) <= spare).len()
  let before = if is-figure { calc.max(held, calc.min(1, paragraphs.len())) } else { paragraphs.len() }
  for each in paragraphs.slice(0, before) { block(spacing: 0.8em, sticky: is-figure or held == before, each) }
  first
  for each in paragraphs.slice(before) { block(spacing: 0.8em, each) }
}

#let section(data) = {
  let alerts = if data.alerts.len() > 0 { banner(data.alerts) }
  let lead = data.lead.map(line => block(spacing: 0.8em, plain(line)))
  let cautions = data.warnings.map(each => aside("Caution.", each, rgb("#FFF3DC"), rgb("#7A3E00")))
  let own-words = data.own_words.map(((title, words)) => aside(title + ".", words, rgb("#F3F6FA"), ink))
  let blocks = data.blocks.map(each => drawers.at(each.kind)(each, room))
  let top = heading(plain(data.title)) + alerts
  top
  if blocks.len() == 0 {
    (lead + cautions + own-words).join()
  } else if data.answers_first {
    lead.join() + answers(top + lead.join(), data.blocks.first(), cautions.join()) + own-words.join()
  } else {
    let first = data.blocks.first()
    let rows = first.at("rows", default: ()).len()
    let is-figure = first.kind != "table" and rows <= most-whole-rows
    opening(alerts, lead + cautions + own-words, blocks.first(), is-figure, rows > half-page-rows)
  }
  for each in blocks.slice(calc.min(1, blocks.len())) { each }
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
