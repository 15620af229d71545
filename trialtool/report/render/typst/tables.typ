#import "style.typ": *

#let padding = 4pt

// A column's widths, from the least that holds its words to the most that it could use.
#let widths-of(column) = {
  let least = calc.max(widest(column.words, style: strong), widest(column.title_words, style: strong))
  let cells = widest(column.longest, style: if column.bold { strong } else { it => it })
  let cells = calc.max(least, if column.bold { calc.min(cells, 100pt) } else { cells })
  let whole = calc.max(cells, widest((column.title,), style: strong))
  let up-to(limit) = calc.max(least, calc.min(cells, limit))
  (least, up-to(60pt), up-to(125pt), cells, whole).map(width => width + 2 * padding + 0.5pt)
}

// Every column grows towards its next width together, until the page is full.
#let fitted(widths, room) = {
  let steps = range(widths.first().len()).map(step => widths.map(each => each.at(step)))
  for (narrow, wide) in steps.windows(2) {
    if wide.sum() > room and wide.sum() > narrow.sum() {
      let share = calc.max(0, (room - narrow.sum()) / (wide.sum() - narrow.sum()))
      return narrow.zip(wide).map(((low, high)) => low + share * (high - low))
    }
  }
  steps.last().map(width => width + (room - steps.last().sum()) / widths.len())
}

// The columns of each part of a table that is too wide for the page. The first column is in them all.
#let parts-of(widths, room) = {
  let parts = ((0,),)
  for index in range(1, widths.len()) {
    let used = parts.last().map(each => widths.at(each).first()).sum()
    if used + widths.at(index).first() > room and parts.last().len() > 1 { parts.push((0,)) }
    parts.last().push(index)
  }
  parts
}

#let cell-text(words) = {
  let bare = words.trim(" ", at: start)
  if bare == words { plain(words) } else { pad(left: 2.5pt * (words.len() - bare.len()), plain(bare)) }
}

#let part(data, indices, widths) = {
  let columns = indices.map(index => data.columns.at(index))
  let headed = columns.any(column => column.title != "")
  let header = table.header(..columns.map(column => table.cell(fill: rgb("#E4EAF3"), align: bottom, strong(plain(column.title)))))
  set table.cell(breakable: data.has_paragraphs)
  table(
    columns: widths,
    align: columns.map(column => if column.numeric { right } else { left }),
    inset: (x: padding, y: 3.4pt),
    stroke: none,
    table.hline(stroke: 0.7pt + ink),
    ..if headed { (header,) },
    ..for row in data.rows {
      if row.first() != "" { (table.hline(stroke: hairline),) }
      indices.map(index => {
        let words = cell-text(row.at(index))
        if data.columns.at(index).bold { strong(words) } else { words }
      })
    },
    table.hline(stroke: 0.7pt + ink),
    ..if data.note != "" and indices.last() == data.columns.len() - 1 {
      (table.footer(repeat: false, table.cell(colspan: indices.len(), inset: (x: 0pt, top: 5pt, bottom: 0pt), note(data.note))),)
    },
  )
}

// With a `height`, its type is the largest that fits in it, or else the smallest allowed.
#let data-table(data, room, height: none) = context {
  let sizes = if data.columns.first().bold { (10pt, small, 9pt) } else { (small,) }
  let set-at(size) = {
    caption(data.title)
    set text(size, number-width: "tabular")
    set par(leading: 0.45em)
    context {
      let widths = data.columns.map(widths-of)
      for indices in parts-of(widths, room) {
        block(above: 6pt, part(data, indices, fitted(indices.map(index => widths.at(index)), room)))
      }
    }
  }
  let fits(size) = height == none or size == sizes.last() or measure(set-at(size), width: room).height <= height
  let body = set-at(sizes.find(fits))
  display(data.rows.len() < 16 and measure(body, width: room).height < 200pt, body)
}
