import Control from "/static/control.js";

export default {
  components: { Control },
  props: { cards: { default: [] } },
  template: `
    <div class="stack cards" v-if="cards.length">
      <div v-for="card in cards" class="card" :data-owner="card.owner">
        <div class="head"><span class="strong">{{ card.title }}</span><span class="muted">{{ card.note }}</span></div>
        <div v-if="card.lapse" class="lack">{{ card.lapse }}</div>
        <div v-if="card.rows.length" class="pairs">
          <template v-for="row in card.rows">
            <span v-if="row.label" class="muted label">{{ row.label }}</span>
            <div v-if="row.text || row.title || row.offer" class="form line" :class="{ strong: row.strong, wide: !row.label }">
              <img v-if="row.picture" class="thumbnail" :src="row.picture" alt="">
              <span v-if="row.text || row.title" :style="{ color: row.colour }"><i v-if="row.mark" class="mark" :style="{ background: row.mark }"></i
                ><b v-if="row.title">{{ row.title }}<br></b>{{ row.text }}</span>
              <Control v-if="row.offer" :key="row.offer.key" :offer="row.offer"/>
            </div>
            <span v-else-if="row.label"></span>
          </template>
        </div>
        <div v-if="card.figures.length" class="figures">
          <figure v-for="figure in card.figures" :class="{ large: figure.size[0] > 400 }" :style="{ '--width': figure.size[0] }">
            <svg :viewBox="'0 0 ' + figure.size.join(' ')" role="img" :aria-label="figure.caption || card.title">
              <polyline v-for="line in figure.lines" :points="line.points" :stroke-width="line.width" :opacity="line.opacity"
                        :style="{ stroke: line.colour }"/>
              <circle v-for="dot in figure.dots" :cx="dot.at[0]" :cy="dot.at[1]" r="4.5" :style="{ fill: dot.colour }">
                <title v-if="dot.hint">{{ dot.hint }}</title></circle>
              <text v-for="label in figure.labels" :x="label.at[0]" :y="label.at[1]" :text-anchor="label.align">{{ label.text }}</text>
            </svg>
            <figcaption v-if="figure.caption">{{ figure.caption }}</figcaption>
          </figure>
        </div>
      </div>
    </div>`,
};
