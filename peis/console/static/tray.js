// The outcomes that no control on the page shows in full, and the question that a grave command asks first.
import { inBrief, isRecent, isRepeat, onScreen, outcomes, question } from "/static/commands.js";
import Outcome from "/static/outcome.js";

const isPlain = (outcome) => outcome.state === "pending" || (outcome.state === "confirmed" && !outcome.words);
const isShown = (key, outcome) => onScreen.get(key) || (inBrief.get(key) && isPlain(outcome));

export default {
  components: { Outcome },
  data: () => ({ question }),
  computed: {
    orphans: () => [...outcomes].filter(([key, outcome]) => !isShown(key, outcome) && isRecent(outcome)).reverse(),
  },
  watch: {
    "question.choice": {
      flush: "post",
      handler(choice) {
        choice ? this.$refs.dialog.showModal() : this.$refs.dialog.close();
      },
    },
  },
  methods: {
    press(event, isYes) {
      if (!isRepeat(event, "question")) this.answer(isYes);
    },
    answer(isYes) {
      question.answer?.(isYes);
      Object.assign(question, { choice: null, answer: null });
    },
  },
  template: `
    <div>
      <div class="tray" role="status" aria-label="Commands">
        <Outcome v-for="[key, outcome] in orphans" :key="key" :of="key" :outcome="outcome" titled/>
      </div>
      <dialog ref="dialog" aria-labelledby="question" @cancel="answer(false)">
        <template v-if="question.choice">
          <div id="question" class="title">{{ question.choice.title }}?</div>
          <div v-if="question.choice.caveat">{{ question.choice.caveat }}</div>
          <div class="buttons">
            <button class="button" autofocus @click="press($event, false)">Cancel</button>
            <button class="button primary" @click="press($event, true)">{{ question.choice.label }}</button>
          </div>
        </template>
      </dialog>
    </div>`,
};
