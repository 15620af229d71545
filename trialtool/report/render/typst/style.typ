// What the pages, tables and figures share. Whatever comes from the data is a string, which is never read as markup.

#let ink = rgb("#1F3864")
#let muted = luma(70)
#let small = 9.5pt
#let most-whole-rows = 16 // of a forest or dot plot that stays on one page
#let hairline = 0.4pt + luma(205)

// A word too long for a line may break anywhere.
#let plain(words) = {
  let long = regex("\\S{32,}")
  if words.len() < 32 or not words.contains(long) { return words }
  show long: word => word.text.clusters().chunks(8).map(chunk => box(chunk.join())).join()
  words
}

// By the spaces that it begins with.
#let indented(words) = {
  let bare = words.trim(" ", at: start)
  if bare == words { plain(words) } else { pad(left: 2.5pt * (words.len() - bare.len()), plain(bare)) }
}

#let note(words) = if words != "" {
  block(above: 5pt, width: 100%, align(left, text(small, fill: muted, plain(words))))
}

#let caption(title, mark: none) = if title != "" {
  block(sticky: true, below: 6pt, text(weight: "bold", fill: ink, mark + plain(title)))
}

// A short display stays on one page. A long one runs on.
#let display(whole, body) = block(breakable: not whole, above: 14pt, below: 14pt, width: 100%, body)

#let widest(texts, style: it => it) = calc.max(0pt, ..texts.map(each => measure(style(each)).width))
