// Keeping the work bounded, however fast the news comes.

/** Wrap `work` so that calls made while it runs become one more run, after it. */
export function oneAtATime(work) {
  let running = null;
  let again = false;
  async function run() {
    try {
      do {
        again = false;
        await work();
      } while (again);
    } finally {
      running = null;
    }
  }
  return () => {
    again = true;
    return (running ??= run());
  };
}

/** The answer to a slow question, asked afresh when the question changes or the answer has aged. */
export class Recent {
  /** An answer is kept for `patience` times as long as it took, so that a big station is not kept busy. */
  constructor(patience) {
    this.patience = patience;
  }

  async get(question, ask) {
    const key = JSON.stringify(question);
    if (key === this.key && performance.now() < this.expires) return this.answer;
    const began = performance.now();
    const answer = await ask();
    Object.assign(this, {
      key,
      answer,
      expires: performance.now() + this.patience * (performance.now() - began),
    });
    return answer;
  }
}

export const pause = (span) => new Promise((resume) => setTimeout(resume, span));
