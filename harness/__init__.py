"""Cases, flows and results, and the stages that lead from the first two to the third."""
