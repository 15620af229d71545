# Writes rpact_charter.csv: Rscript rpact_charter.R > rpact_charter.csv
suppressMessages(library(rpact))
row <- function(name, values) cat(name, ",", paste(sprintf("%.8f", values), collapse = " "), "\n", sep = "")
cat("name,values\n")
events <- c(120, 260, 400)
rates <- events / 400
design <- function(...) suppressWarnings(getDesignGroupSequential(informationRates = rates, ...))
spending <- design(typeOfDesign = "asOF", alpha = 0.025)

row("haybittle-peto", design(typeOfDesign = "HP", alpha = 0.025)$criticalValues)
row("haybittle-peto 2.5", design(typeOfDesign = "HP", alpha = 0.025, constantBoundsHP = 2.5)$criticalValues)
row("haybittle-peto two-sided", design(typeOfDesign = "HP", alpha = 0.05, sided = 2)$criticalValues)
row("no efficacy test at look 1",
    design(typeOfDesign = "asUser", userAlphaSpending = c(0, spending$alphaSpent[2], 0.025))$criticalValues[2:3])

# Wang and Tsiatis's boundaries stand for a charter's fixed ones.
fixed <- design(typeOfDesign = "WT", deltaWT = 0.25, alpha = 0.025)
row("fixed z", fixed$criticalValues)
row("fixed p", fixed$stageLevels)
row("fixed alpha spent", fixed$alphaSpent)

for (alpha in c(0.00625, 0.0125, 0.01875, 0.025))
  row(paste("thirds at", alpha), getDesignGroupSequential(typeOfDesign = "asOF", alpha = alpha, kMax = 3)$stageLevels)

# Alpha is spent by events, while the looks' correlation comes from their information.
row("information 180 300 410", getDesignGroupSequential(typeOfDesign = "asUser", informationRates = c(180, 300, 410) / 410,
    userAlphaSpending = c(spending$alphaSpent[1:2], 0.025))$criticalValues)

power <- function(design, ...) getPowerSurvival(design, maxNumberOfEvents = 400, maxNumberOfSubjects = 1000,
                                                directionUpper = FALSE, ...)
plan <- power(spending, hazardRatio = 0.72, allocationRatioPlanned = 2)
row("2:1 hazard ratios", plan$criticalValuesEffectScale)
row("2:1 power", cumsum(plan$rejectPerStage))
plan <- power(spending, hazardRatio = 1, thetaH0 = 1.3)
row("margin hazard ratios", plan$criticalValuesEffectScale)
row("margin power", cumsum(plan$rejectPerStage))
plan <- power(design(typeOfDesign = "asOF", futilityBounds = c(0, 0.5)), hazardRatio = 0.72)
row("futility hazard ratios at z 0 and 0.5", plan$futilityBoundsEffectScale)

# rpact's survival data take a higher z to be a higher ratio.
stages <- function(design, events, z) getStageResults(design, getDataset(overallEvents = events, overallLogRanks = z,
                                                                        overallAllocationRatios = rep(1, length(z))))
conditional <- function(design, events, z, to_come, ratio)
  tail(getConditionalPower(stages(design, events, z), nPlanned = to_come, thetaH1 = ratio)$conditionalPower, 1)
pocock <- getDesignGroupSequential(typeOfDesign = "asP", kMax = 5)
row("conditional power", sapply(c(1, 1 / 0.75, exp(2 * 2.2 / sqrt(160))),
                                function(ratio) conditional(pocock, c(80, 160), c(1, 2.2), rep(80, 3), ratio)))
futile <- function(ratio) uniroot(function(z) conditional(spending, 120, z, c(140, 140), ratio(z)) - 0.2,
                                  c(-4, 3), tol = 1e-9)$root
row("z with conditional power 0.2", c(futile(function(z) exp(2 * z / sqrt(120))), futile(function(z) 1 / 0.72)))

after <- function(design, events, z) {
  data <- getDataset(overallEvents = events, overallLogRanks = z, overallAllocationRatios = rep(1, length(z)))
  limits <- getFinalConfidenceInterval(design, data)
  c(getFinalPValue(stages(design, events, z))$pFinal, limits$medianUnbiased, limits$finalConfidenceInterval)
}
row("stopped at look 2", after(spending, events[1:2], c(1.5, 2.9)))
row("stopped at the final look", after(spending, events, c(1.5, 2.1, 1.8)))
