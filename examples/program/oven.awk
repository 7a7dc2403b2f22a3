# Simulates an oven under a PID controller for ten minutes, and prints its mean distance from 180 degrees.
BEGIN {
    element = air = sensed = 20
    for (second = 0; second < 600; second++) {
        error = 180 - sensed
        power = p * error + i * sum + d * (second ? error - last : 0)
        if (power > 1) power = 1; else if (power < 0) power = 0; else sum += error
        last = error
        element += (20 + 400 * power - element) / 40
        air += (element - air) / 90
        sensed += (air - sensed) / 15
        total += air > 180 ? air - 180 : 180 - air
    }
    print total / 600
}
