// Positions come as fractions of the plot, from its left and from its bottom.
#import "style.typ": *

#let axis-stroke = 0.6pt + luma(90)

// Each colour has a dash, a shape and a fill of its own too, so that a grey copy can be read.
#let main-dashes = (none, (6pt, 2pt), (6pt, 1.6pt, 1.4pt, 1.6pt), (1.4pt, 1.4pt), (10pt, 2pt, 3pt, 2pt), (3pt, 3pt))
#let minor-dashes = ((2.6pt, 2pt), (7pt, 3pt), (5pt, 1.6pt, 1pt, 1.6pt), (1.2pt, 1.3pt))
#let guide-dashes = ((1pt, 2pt), (5pt, 2pt, 1pt, 2pt), (9pt, 3pt))
#let cycled(choices, rank) = choices.at(calc.rem(rank, choices.len()))

// The palette's yellow and sky blue would fade in grey.
#let strong-paint(colour) = {
  let (lightness, ..rest) = oklch(rgb(colour)).components()
  if lightness > 65% and lightness < 95% { rgb(oklch(62%, ..rest)) } else { rgb(colour) }
}

#let line-stroke(mark) = stroke(
  paint: strong-paint(mark.colour),
  thickness: if mark.dashed { 1.1pt } else { 1.4pt },
  dash: cycled(if mark.dashed { minor-dashes } else { main-dashes }, mark.dash),
  join: "round",
)

#let guide-stroke(rank) = stroke(paint: luma(60), thickness: 0.7pt, dash: cycled(guide-dashes, rank))

#let bar-fill(mark) = {
  let paint = rgb(mark.colour).lighten(if mark.pale { 50% } else { 0% })
  if calc.even(mark.rank) { return paint }
  tiling(size: (4pt, 4pt), rect(width: 100%, height: 50%, fill: paint))
}

// Centred on the place where it is put.
#let marker(colour, rank, size: 6pt) = {
  let paint = strong-paint(colour)
  let (fill, stroke) = (if calc.even(rank) { paint } else { white }, 0.9pt + paint)
  let shape = cycled(
    (
      circle(width: size, fill: fill, stroke: stroke),
      polygon.regular(size: 1.2 * size, vertices: 3, fill: fill, stroke: stroke),
      square(size: 0.9 * size, fill: fill, stroke: stroke),
      circle(width: size, fill: fill, stroke: stroke),
    ),
    rank,
  )
  box(width: 0pt, height: 0pt, place(center + horizon, shape))
}

#let at(x, y, body) = place(top + left, dx: x * 100%, dy: (1 - y) * 100%, body)

#let path(points, ..style) = {
  let (first, ..rest) = points.map(((x, y)) => (x * 100%, (1 - y) * 100%))
  place(top + left, curve(..style, curve.move(first), ..rest.map(curve.line)))
}

#let centred(x, width, body, dy: 0pt) = place(
  top + left,
  dx: x * 100% - width / 2,
  dy: dy,
  box(width: width, align(center, body)),
)

#let draw(mark) = {
  let paint = rgb(mark.colour)
  if mark.kind == "line" { path(mark.points, stroke: line-stroke(mark)) }
  for (x, low, high) in mark.at("bars", default: ()) {
    let (before, after) = (x - mark.width / 2, x + mark.width / 2)
    path(((before, low), (before, high), (after, high), (after, low)), fill: bar-fill(mark), stroke: 0.6pt + paint)
  }
  for (x, low, high) in mark.at("errors", default: ()) { path(((x, low), (x, high)), stroke: 0.8pt + luma(50)) }
  if mark.kind == "markers" {
    for (x, y) in mark.points { at(x, y, marker(mark.colour, mark.rank, size: if mark.small { 2pt } else { 6pt })) }
  }
}

#let key(sample, label) = box(inset: (right: 11pt), {
  box(width: 26pt, height: 0.65em, sample)
  h(4pt)
  plain(label)
})

#let line-sample(stroke) = path(((0, 0.5), (1, 0.5)), stroke: stroke)

#let shape-size(mark) = if mark.at("dashed", default: false) { 4.5pt } else { 6.5pt }

#let sample(mark) = {
  if mark.kind == "line" { line-sample(line-stroke(mark)) }
  if mark.kind == "markers" or "shapes" in mark { at(0.5, 0.5, marker(mark.colour, mark.rank, size: shape-size(mark))) }
  if mark.kind == "bars" {
    place(center + horizon, rect(width: 14pt, height: 8pt, fill: bar-fill(mark), stroke: 0.6pt + rgb(mark.colour)))
  }
}

// A line and its points are two marks of one colour, of which one is named.
#let key-to(mark, marks) = {
  let partner = marks.find(each => each.label == "" and each.colour == mark.colour and each.kind != mark.kind)
  let parts = if partner == none { (mark,) } else if mark.kind == "line" { (mark, partner) } else { (partner, mark) }
  key(parts.map(sample).join(), mark.label)
}

// Ticks, their labels and the axis's own, to stand under a plot of this width.
#let x-axis(axis, width) = context {
  let slot = calc.min(width / calc.max(axis.ticks.len(), 1), 150pt)
  let labels = axis.ticks.map(tick => if axis.wraps { plain(tick.label) } else { box(width: 70pt, tick.label) })
  let slot = if axis.wraps { slot - 4pt } else { 70pt }
  let height = calc.max(0pt, ..labels.map(label => measure(label, width: slot).height))
  let crowded = not axis.wraps and axis.ticks.windows(2).any(((one, next)) => (
    (next.at - one.at) * width < (measure(one.label).width + measure(next.label).width) / 2 + 3pt
  ))
  block(width: width, height: height + 6pt, spacing: 0pt, stroke: (top: axis-stroke), {
    for (index, (tick, label)) in axis.ticks.zip(labels).enumerate() {
      place(top + left, dx: tick.at * 100%, line(angle: 90deg, length: 3pt, stroke: axis-stroke))
      if not crowded or calc.even(index) { centred(tick.at, slot, label, dy: 6pt) }
    }
  })
  block(width: width, above: 5pt, below: 0pt, align(center, plain(axis.label)))
}

#let chart(data, room) = display(true, {
  caption(data.title)
  set text(small)
  set par(leading: 0.45em)
  context {
    let ticks-width = widest(data.y.ticks.map(tick => tick.label)) + 6pt
    let names-width = calc.min(widest(data.at_risk.map(row => row.label)) + 14pt, 120pt)
    let margin = calc.max(ticks-width + 26pt, names-width)
    let (width, height) = (room - margin - 20pt, if data.tall { 175pt } else { 135pt })
    let keys = data.marks.filter(mark => mark.label != "").map(mark => key-to(mark, data.marks))
    for (rank, guide) in data.guides.enumerate() {
      if guide.label != "" { keys.push(key(line-sample(guide-stroke(rank)), guide.label)) }
    }
    if keys.len() > 0 { block(inset: (left: margin), below: 8pt, keys.join(h(0pt))) } else { v(5pt) }
    let plot = block(width: width, height: height, stroke: (left: axis-stroke), {
      for tick in data.y.ticks {
        path(((0, tick.at), (1, tick.at)), stroke: 0.4pt + luma(225))
        at(0, tick.at, box(width: 0pt, height: 0pt, place(right + horizon, dx: -4pt, box(width: 80pt, tick.label))))
      }
      place(top + left, block(width: 100%, height: 100%, clip: true, outset: 4pt, {
        for mark in data.marks.filter(mark => "band" in mark) {
          path(mark.band, fill: rgb(mark.colour).transparentize(85%), stroke: none)
        }
        for (rank, guide) in data.guides.enumerate() { path(guide.points, stroke: guide-stroke(rank)) }
        for mark in data.marks { draw(mark) }
        for each in data.censored {
          let ticks = each.points.map(((x, y)) => (
            curve.move((x * 100%, (1 - y) * 100% - 2.4pt)),
            curve.line((0pt, 4.8pt), relative: true),
          ))
          place(top + left, curve(stroke: 0.3pt + rgb(each.colour), ..ticks.flatten()))
        }
        for mark in data.marks {
          for (x, y) in mark.at("shapes", default: ()) {
            at(x, y, marker("#FFFFFF", mark.rank, size: shape-size(mark) + 2.6pt))
            at(x, y, marker(mark.colour, mark.rank, size: shape-size(mark)))
          }
        }
      }))
    })
    let y-label = rotate(-90deg, reflow: true, box(width: height + 10pt, align(center, plain(data.y.label))))
    grid(
      columns: (margin, width),
      block(width: 100%, height: height, place(right + horizon, dx: -ticks-width - 4pt, y-label)), plot,
      none, x-axis(data.x, width),
    )
    if data.at_risk.len() > 0 {
      block(above: 0pt, below: 5pt, emph[At risk])
      grid(columns: (margin, width), row-gutter: 5pt, ..for row in data.at_risk {
        let counts = for (x, count) in row.counts { centred(x, 40pt, count) }
        (pad(right: 12pt, plain(row.label)), block(width: 100%, counts))
      })
    }
  }
  note(data.note + if data.censored.len() > 0 { " A tick marks a censored time." } else { "" })
})

// One row of a forest plot, drawn from the left edge of a plot of this width.
#let interval(row, width) = if row.estimate != none {
  let paint = rgb(row.colour)
  place(left + horizon, block(width: width, height: 0pt, {
    if row.interval != none {
      path(row.interval.map(x => (x, 0)), stroke: 1.1pt + paint)
      for (x, cut, side) in row.interval.zip(row.cut_off, (1, -1)) {
        if cut { at(x, 0, curve(stroke: 1.1pt + paint, curve.move((side * 4pt, -3pt)), curve.line((0pt, 0pt)), curve.line((side * 4pt, 3pt)))) }
      }
    }
    at(row.estimate, 0, marker(row.colour, 0, size: 5pt))
  }))
}

// Labels, plots and numbers side by side. It is a table, so it can run on, with its axes on each page.
#let rows-figure(data, room, heading, panels) = display(data.rows.len() <= most-whole-rows, {
  caption(data.title)
  set text(small, number-width: "tabular")
  set par(leading: 0.45em)
  context {
    let gap = if panels.len() > 1 { 18pt } else { 14pt }
    let labels = calc.min(widest(data.rows.map(row => row.label)) + 1pt, if panels.len() > 1 { 0.28 } else { 0.42 } * room)
    let numbers = calc.max(widest(data.rows.map(row => row.text)), widest((data.heading,), style: strong)) + 1pt
    let width = (room - labels - numbers - gap * (panels.len() + 1)) / panels.len()
    // A panel is two columns, which meet at its line of no effect.
    let columns = panels.map(panel => (gap, panel.no_effect * width, (1 - panel.no_effect) * width))
    set table.cell(breakable: false)
    table(
      columns: (labels, columns, gap, numbers).flatten(),
      align: (x, y) => horizon + if x == 0 { left } else { right },
      inset: (x: 0pt, y: 3.2pt),
      stroke: (x, y) => if y > 0 and y <= data.rows.len() {
        (top: 0.4pt + luma(230))
        if x > 0 and x <= 3 * panels.len() and calc.rem(x, 3) == 0 { (left: axis-stroke) }
      },
      table.header(table.cell(colspan: 3 * panels.len() + 2, align: left, heading), strong(data.heading)),
      ..for row in data.rows {
        (plain(row.label), ..for panel in panels { (none, (panel.draw)(row, width), none) }, none, row.text)
      },
      table.footer(
        none,
        ..for panel in panels { (none, table.cell(colspan: 2, inset: 0pt, align: top, x-axis(panel.axis, width))) },
        none,
        none,
      ),
    )
  }
  note(data.note)
})

#let forest(data, room) = rows-figure(data, room, none, ((axis: data.axis, no_effect: data.no_effect, draw: interval),))

#let dots(data, room) = {
  let risks(row, width) = place(left + horizon, block(width: width, height: 0pt, {
    for (each, x) in data.keys.zip(row.risks).rev() {
      if x != none { at(x, 0, marker(each.colour, each.rank, size: 5.5pt)) }
    }
  }))
  let panels = ((axis: data.axis, no_effect: 0, draw: risks),)
  if data.differences != none {
    panels.push((..data.differences, draw: (row, width) => interval(row.difference, width)))
  }
  let keys = data.keys.map(each => key(at(0.7, 0.5, marker(each.colour, each.rank)), each.label))
  rows-figure(data, room, keys.join(h(0pt)), panels)
}

// The boxes stand in a grid, so each is as tall as its words need.
#let flow(data, room) = display(true, {
  caption(data.title)
  set text(small)
  set par(leading: 0.45em)
  let count = data.levels.first().len()
  let arrow = block(width: 100%, height: 11pt, {
    place(top + center, line(angle: 90deg, length: 8pt, stroke: axis-stroke))
    place(bottom + center, polygon(fill: luma(90), (0pt, 0pt), (5pt, 0pt), (2.5pt, 4pt)))
  })
  let boxed(each) = grid.cell(fill: rgb("#F3F6FA"), stroke: axis-stroke, inset: 5pt, {
    strong(plain(each.heading))
    for words in each.lines { block(above: 0.45em, indented(words)) }
  })
  let (gap, width) = (10pt, calc.min(room, 260pt * count))
  set block(spacing: 0pt)
  align(center, {
    grid(columns: 170pt, boxed(data.first))
    line(angle: 90deg, length: 7pt, stroke: axis-stroke)
    line(length: (count - 1) * (width + gap) / count, stroke: axis-stroke)
    block(width: width, grid(columns: count * (1fr,), column-gutter: gap, align: left, ..for level in data.levels {
      level.map(_ => arrow) + level.map(boxed)
    }))
  })
  note(data.note)
})
