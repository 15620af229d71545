# Writes rpact_reference.csv: Rscript rpact_reference.R > rpact_reference.csv
suppressMessages(library(rpact))
families <- list(
  list("obrien-fleming", "OF", NA), list("pocock", "P", NA), list("power", "KD", 1.5), list("power", "KD", 3),
  list("hwang-shih-decani", "HSD", -4), list("hwang-shih-decani", "HSD", 1)
)
timings <- list(c(0.3, 0.65, 1), c(0.5, 1), c(0.25, 0.4, 0.6, 0.8, 1), c(0.45, 0.9, 0.95, 1))
row <- function(family, sides, alpha, deaths, design, beta = NA, drift = NA, futility = NULL) {
  cat(family[[1]], family[[3]], sides, alpha, paste(deaths, collapse = " "),
      paste(sprintf("%.7f", design$criticalValues), collapse = " "), beta, drift,
      paste(sprintf("%.7f", futility), collapse = " "), sep = ",")
  cat("\n")
}
cat("spending,parameter,sides,alpha,deaths,efficacy,beta,drift,futility\n")
for (family in families) {
  make <- function(...) getDesignGroupSequential(typeOfDesign = paste0("as", family[[2]]),
                                                 gammaA = as.numeric(family[[3]]), ...)
  for (index in seq_along(timings)) {
    sides <- c(1, 1, 2, 1)[index]
    alpha <- c(0.025, 0.005, 0.05, 0.025)[index]
    row(family, sides, alpha, 400 * timings[[index]],
        make(informationRates = timings[[index]], sided = sides, alpha = alpha))
  }
  # The target is 400 deaths, but the final look comes at 350 or 460.
  planned <- make(informationRates = c(0.3, 0.65, 1), alpha = 0.025)
  for (last in c(350, 460)) {
    deaths <- c(120, 260, last)
    row(family, 1, 0.025, deaths, getDesignGroupSequential(typeOfDesign = "asUser", alpha = 0.025,
        informationRates = deaths / last, userAlphaSpending = c(planned$alphaSpent[1:2], 0.025)))
  }
  design <- make(informationRates = c(0.3, 0.65, 1), alpha = 0.025, beta = 0.1, bindingFutility = FALSE,
                 typeBetaSpending = paste0("bs", family[[2]]), gammaB = as.numeric(family[[3]]))
  row(family, 1, 0.025, c(120, 260, 400), design, 0.1, sqrt(getDesignCharacteristics(design)$shift / 400),
      design$futilityBounds)
}
