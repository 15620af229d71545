# Writes rpact_charters.csv: Rscript tests/simulation/rpact_charters.R > tests/simulation/rpact_charters.csv
# 1,000 patients enter evenly over 3 years, and control's survival is exponential with a mean of 5 years.
suppressMessages(library(rpact))
deaths <- c(150, 300, 450)
trials <- 20000

simulated <- function(name, design, allocation = 1, ...) {
  result <- getSimulationSurvival(
    design, ..., plannedEvents = deaths, maxNumberOfSubjects = 1000 - 1000 %% (allocation + 1), accrualTime = c(0, 3),
    allocation1 = allocation, allocation2 = 1, directionUpper = FALSE, maxNumberOfIterations = trials, seed = 1
  )
  data.frame(
    case = name, rpact = as.character(packageVersion("rpact")), trials = trials, look = 1:3,
    efficacy = result$rejectPerStage[, 1], futility = c(result$futilityPerStage[, 1], 0),
    deaths = result$expectedNumberOfEvents, patients = result$expectedNumberOfSubjects, years = result$studyDuration
  )
}
spending <- function(...) getDesignGroupSequential(informationRates = deaths / 450, alpha = 0.025, ...)

write.csv(rbind(
  simulated("benefit", spending(typeOfDesign = "asOF"), lambda2 = 0.2, hazardRatio = 0.75),
  simulated("no effect", spending(typeOfDesign = "asP"), lambda2 = 0.2, hazardRatio = 1),
  simulated(
    "futility, 2:1 and dropout", spending(typeOfDesign = "asOF", futilityBounds = c(0, 0), bindingFutility = FALSE),
    allocation = 2, lambda2 = 0.2, hazardRatio = 0.85,
    dropoutRate1 = 1 - exp(-0.05), dropoutRate2 = 1 - exp(-0.05), dropoutTime = 1
  ),
  simulated(
    "delayed", spending(typeOfDesign = "asOF"),
    piecewiseSurvivalTime = c(0, 0.75), lambda2 = c(0.2, 0.2), lambda1 = c(0.2, 0.13)
  )
), stdout(), row.names = FALSE)
