# Concentration profiles from R's datasets package: one row an observation, by subject and time.
data <- getExportedValue("datasets", words[1])
subject <- as.integer(as.character(data$Subject))
time <- data[[which(tolower(names(data)) == "time")]]
rows <- order(subject, time)
send("subject", subject[rows])
send("time", time[rows])
send("concentration", data$conc[rows])
