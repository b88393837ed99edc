export default {
  props: { areas: { default: [] } },
  template: `<g><image v-for="area in areas" v-bind="area" preserveAspectRatio="none"/></g>`,
};
