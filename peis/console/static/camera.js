export default {
  props: { picture: String, name: String },
  template: `<div class="picture"><img v-if="picture" :src="picture" :alt="'What ' + name + ' sees'"><span v-else class="muted">No picture</span></div>`,
};
