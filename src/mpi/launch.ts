/** Which of the ranks of an MPI job a process is. */
export interface Place {
  rank: number;
  size: number;
}

/** What launchers set: Open MPI's mpirun, Slurm's srun with PMIx, and those that speak PMI. */
const VARIABLES = [
  ['OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE'],
  ['PMIX_RANK', 'SLURM_STEP_NUM_TASKS'],
  ['PMI_RANK', 'PMI_SIZE'],
];

/** This process's place, if it was started as one of several ranks. It needs no addon to tell. */
export function launchedPlace(): Place | undefined {
  const place = VARIABLES.map((names) => names.map((name) => Number(process.env[name])))
    .map(([rank, size]) => ({ rank, size }))
    .find(({ rank, size }) => rank < size);
  return place && place.size > 1 ? place : undefined;
}
