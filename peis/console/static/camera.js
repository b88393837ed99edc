export default {
  props: { picture: String },
  template: `<div class="picture"><img v-if="picture" :src="picture" alt=""><span v-else class="muted">No picture</span></div>`,
};
